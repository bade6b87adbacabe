// An apply of some of a plan's changes, and its undo.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { DESCRIBE, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

async function start(files, options = {}) {
  const started = await startInWorkspace(files, options);
  const { daemon, agent } = started;
  return {
    ...started,
    apply: (...paths) => daemon.call("plan.apply", { id: agent.id, paths }),
    /** The files as the plan sees them. */
    view: () => agent.shell(DESCRIBE),
  };
}

test.each(["overlay", "copy"])(
  "on a %s stage, a plan is applied part by part while its agent works on, and undone newest first",
  async (stage) => {
    const { daemon, agent, workspace, apply, view } = await start(
      { a: "a0\n", b: "b0\n", gone: "gone\n" },
      { config: { stage }, fresh: true },
    );
    const states = [describeTree(workspace)];
    await agent.shell("echo a1 > a; echo b1 > b; rm gone; mkdir -p new/deep; echo 1 | tee new/deep/c new/d");
    const staged = await view();
    expect(await apply("a", "new/deep/c", "gone")).toMatchObject({
      state: "open",
      changed_files: 2,
      applied: { files: 3 },
    });
    expect(sh(workspace, "cat a b; ls . new")).toBe("a1\nb0\n.:\na\nb\nnew\n\nnew:\ndeep\n");
    expect([await agent.changes(), await view()]).toEqual([["modified b", "added new/d"], staged]);
    states.push(describeTree(workspace));

    await agent.shell("echo a2 >> a; echo 2 >> new/deep/c; echo back > gone; echo 1 > new/deep/e");
    const { files } = await daemon.call("plan.diff", { id: agent.id });
    expect(files.filter((file) => file.changed_by_user || file.conflict)).toEqual([]);
    await apply("a", "new");
    states.push(describeTree(workspace));
    await daemon.crashAndRestart();
    expect(await daemon.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
    const { patch } = await daemon.call("plan.diff", { id: agent.id });
    expect(patch).toMatch(/-a0\n\+a1\n\+a2\n.*-b0\n\+b1\n.*-gone\n\+back\n/s);

    for (const applies_left of [2, 1, 0]) {
      const state = applies_left > 0 ? "applied" : "undone";
      expect(await agent.undo()).toMatchObject({ state, undone: { applies_left } });
      expect(describeTree(workspace)).toBe(states[applies_left]);
    }
    await expect(agent.undo()).rejects.toThrow("is undone");
    expect(sh(daemon.home, "ls undo")).toBe("");
  },
);

test("an undo stages its changes again, and each checkpoint restores what the plan saw", async () => {
  const { daemon, agent, workspace, apply, view } = await start({ "dir/a": "a0\n", b: "b0\n", gone: "x\n" });
  const original = describeTree(workspace);
  const checkpoints = [];
  async function step(command) {
    const [, seen] = /(.*)END\n/s.exec(await agent.shell(`${DESCRIBE}; echo END; ${command}`)) ?? [];
    checkpoints.push([(await agent.checkpoints()).at(-1), seen]);
  }
  async function expectEachToRestore() {
    for (const [checkpoint, seen] of checkpoints) {
      await agent.rollBackTo(checkpoint);
      const { files } = await daemon.call("plan.diff", { id: agent.id });
      expect([await view(), files.filter((file) => file.conflict)]).toEqual([seen, []]);
    }
  }
  await step("echo a1 > dir/a; echo b1 > b; rm gone; mkdir new; echo c1 > new/c");
  await step("true");
  await apply("dir", "gone", "new");
  await step("echo a2 > dir/a; echo d > new/d");
  await step(":");
  await expectEachToRestore();

  expect(await agent.undo()).toMatchObject({ state: "open", undone: { files: 3, applies_left: 0 } });
  expect(describeTree(workspace)).toBe(original);
  expect(await agent.changes()).toEqual([
    "modified b",
    "modified dir/a",
    "deleted gone",
    "added new/c",
    "added new/d",
  ]);
  await expect(agent.undo()).rejects.toThrow("only an applied plan");
  await daemon.crashAndRestart();
  const backTo = ([checkpoint]) => daemon.call("plan.rollback", { id: agent.id, checkpoint: checkpoint.id });
  await backTo(checkpoints[2]);
  await apply("dir", "gone", "new");
  // A rollback to before an apply stages the way back.
  await backTo(checkpoints[0]);
  await agent.apply();
  expect(describeTree(workspace)).toBe(original);
});

test("a link that the plan has applied is no change of the user's, unless the user has changed it", async () => {
  const { daemon, agent, workspace, apply } = await start({});
  await agent.shell(
    "mkdir d; for it in own redirected removed replaced; do ln -s one d/$it; done; echo 1 > rest",
  );
  await apply("d");
  sh(workspace, "cd d; ln -sfn mine redirected; rm removed replaced; echo mine > replaced");
  await agent.shell("for it in own redirected removed replaced; do ln -sfn two d/$it; done");
  const { files } = await daemon.call("plan.diff", { id: agent.id });
  expect(files.filter((file) => file.changed_by_user).map(({ path }) => path)).toEqual([
    "d/redirected",
    "d/removed",
    "d/replaced",
  ]);
});

test("what a chosen path cannot be applied without comes along", async () => {
  const long = "a line that is long enough\n".repeat(9);
  const files = { turns: "file\n", "was/in": "in\n", "empties/x": "x\n", "keeps/x": "1\n", "keeps/y": "2\n" };
  const { agent, workspace, apply } = await start({ ...files, old: long });
  await agent.shell(`rm -r turns was empties keeps; mkdir turns; echo 3 > turns/a; echo 4 > turns/b
    echo 5 > was; mv old renamed; echo 6 > rest`);
  await apply("turns/a", "was", "empties/x", "keeps/x", "renamed");
  expect(sh(workspace, "find . -mindepth 1 -printf '%y %P\\n' | LC_ALL=C sort").split("\n")).toEqual([
    ...["d keeps", "d turns", "f keeps/y", "f renamed", "f turns/a", "f was", ""],
  ]);
  expect(await agent.changes()).toEqual(["deleted keeps/y", "added rest", "added turns/b"]);
  expect(await apply(".")).toMatchObject({ state: "applied" });
});

test("the command line takes paths as they are typed, skips ignored files, and refuses bad ones", async () => {
  const { daemon, agent, workspace } = await start({
    ".gitignore": "node_modules/\n.env\n",
    ".env": "mine\n",
    "src/kept": "",
  });
  await agent.shell(`mkdir -p node_modules/p dir; for f in node_modules/p/i .env a b c dir/d src/e src/f g
    do echo $f > $f; done`);
  const before = describeTree(workspace);
  const apply = (cwd, ...args) => daemon.cli(["plan", "apply", agent.id, ...args], { cwd });
  for (const [args, told] of [
    [["a", "src/kept"], "no change at src/kept"],
    [["../a"], "outside the workspace"],
    [["a", "--branch", "x"], "not both"],
    [["--merge", "--branch", "x"], "cannot be used with"],
    [["a", "--digest", "0"], "no longer those"],
  ] as const)
    expect((await apply(workspace, ...args)).stderr).toContain(told);
  expect(describeTree(workspace)).toBe(before);

  const link = join(scratch(), "link");
  symlinkSync(workspace, link);
  const { digest } = await daemon.call("plan.diff", { id: agent.id });
  const first = await apply(join(link, "src"), "./e", "../a", join(link, "b"), "../dir/", "--digest", digest);
  expect(first.stdout).toMatch(/Files changed: 4\..*\n.*still staged: 5\./);
  await apply(scratch(), "src/f");
  expect(await agent.changes()).toEqual(["modified .env", "added c", "added g", "added node_modules/p/i"]);

  await apply(workspace, "--skip-ignored");
  expect(sh(workspace, "cat .env; ls")).toBe("mine\na\nb\nc\ndir\ng\nsrc\n");
  expect((await apply(workspace, "--skip-ignored")).stderr).toContain("Nothing is left to apply");
  await apply(workspace, ".", ".env", "--skip-ignored");
  expect(await agent.changes()).toEqual(["added node_modules/p/i"]);

  await daemon.call("plan.discard", { id: agent.id });
  expect((await daemon.cli(["plan", "undo", agent.id])).stdout).toContain("Earlier applies that stand: 3.");
  expect(sh(workspace, "cat .env")).toBe("mine\n");
});

test("an agent's partial apply shows only its part, and that is what is applied after a restart", async () => {
  const { daemon, agent, workspace } = await start({ a: "a0\n", b: "b0\n" });
  await agent.shell("echo a1 > a; echo b1 > b");
  const { approval: id, applied } = await agent.call("plan.apply", { id: agent.id, paths: ["a"] });
  const { input } = await daemon.call("approval.get", { id });
  expect([applied, input]).toMatchObject([undefined, { files: [{ path: "a" }], scope: { paths: ["a"] } }]);

  await agent.write("a", "a2\n");
  await daemon.call("approval.decide", { id, decision: "approve" });
  expect(sh(workspace, "cat a b")).toBe("a0\nb0\n");
  await agent.write("b", "b2\n");
  await daemon.crashAndRestart();
  const [again] = (await daemon.call("approval.list", {})).approvals;
  await daemon.call("approval.decide", { id: again.id, decision: "approve" });
  expect(sh(workspace, "cat a b")).toBe("a2\nb0\n");
  expect(await daemon.events({ type: "plan.partly_applied" })).toMatchObject([{ context: { files: 1 } }]);
});

test("a conflict stops only its own file, and leads to a merge", async () => {
  const text = "1\n2\n3\n4\n5\n6\n7\n8\n";
  const { daemon, agent, workspace, apply } = await start({ apart: text, same: text, free: text });
  await agent.shell("sed -i 1s/1/plan/ apart same free");
  sh(workspace, "sed -i 8s/8/user/ apart; sed -i 1s/1/user/ same");
  await expect(apply("apart")).rejects.toThrow(/toolward plan merge .*toolward_merge.*--branch/);
  await apply("free");
  const before = describeTree(workspace);
  const cli = (...args) => daemon.cli(["plan", "apply", agent.id, ...args], { cwd: workspace });
  expect(await cli("same", "--merge")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/overlap in same\..*plan rollback/s),
  });
  await expect(apply("same")).rejects.toThrow("conflict markers in: same");
  expect(describeTree(workspace)).toBe(before);
  expect((await cli("apart", "--merge")).stdout).toContain("Merged with your changes: apart");
  expect(sh(workspace, "cat apart")).toBe("plan\n2\n3\n4\n5\n6\n7\nuser\n");
});

test("an undo in an open plan stops its processes, and brings back the mark on a file of the user's", async () => {
  const { daemon, agent, workspace, apply } = await start({ a: "a0\n" });
  await agent.read("a");
  sh(workspace, "echo mine > a");
  await agent.shell("echo plan > a; echo b > b");
  expect((await apply("a")).applied.warnings).toEqual([expect.stringContaining("had not read, in: a")]);
  const { process: id } = await agent.run("shell.start", { command: "sleep 600" });
  sh(workspace, "echo later > a");
  await expect(agent.undo()).rejects.toThrow("Put them back");
  sh(workspace, "echo plan > a");
  expect(await agent.undo()).toMatchObject({ stopped_processes: [id] });
  expect(sh(workspace, "cat a")).toBe("mine\n");
  const { files } = await daemon.call("plan.diff", { id: agent.id });
  expect(files).toMatchObject([{ path: "a", changed_by_user: true }, { path: "b" }]);
});

test("an apply whose records fill several rows is undone whole, after a restart", async () => {
  const { daemon, agent, workspace, apply } = await start({});
  await agent.shell("mkdir many; cd many; touch $(seq 1100) ../rest");
  expect(await apply("many")).toMatchObject({ changed_files: 1, applied: { files: 1100 } });
  await daemon.crashAndRestart();
  expect(await agent.undo()).toMatchObject({ changed_files: 1101, undone: { files: 1100 } });
  expect(describeTree(workspace)).toBe("");
});

describe("an edit of the user's is not lost unseen", () => {
  const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
  async function startWith(command) {
    const started = await start({ a: LINES });
    await started.agent.read("a");
    await started.agent.shell(`${command}; echo b > b`);
    const call = (method) => started.daemon.call(method, { id: started.agent.id });
    return {
      ...started,
      merge: () => call("plan.merge"),
      rowOfA: async () => (await call("plan.diff")).files[0],
    };
  }

  test("by a rollback across two applies that it was made between", async () => {
    const { agent, workspace, apply, rowOfA } = await startWith("sed -i s/1/one/ a");
    await apply("a");
    sh(workspace, "echo mine >> a");
    await agent.read("a");
    await agent.shell("sed -i s/2/two/ a");
    await apply("a");
    await agent.rollBackTo((await agent.checkpoints())[0]);
    expect(await rowOfA()).toMatchObject({ path: "a", changed_by_user: true });
  });

  test("by a rollback to a deletion that it was merged with", async () => {
    const { agent, workspace, apply, merge, rowOfA } = await startWith("rm a");
    sh(workspace, "echo mine >> a");
    const { checkpoint } = await merge();
    await agent.read("a");
    await agent.write("a", `top\n${LINES}mine\n`);
    await apply("a");
    await agent.rollBackTo({ id: checkpoint });
    expect(await rowOfA()).toMatchObject({ path: "a", conflict: true });
  });

  test.each(["undo", "undo and rollback"])(
    "by a write from memory, after a merge, an apply and its %s",
    async (way) => {
      const { agent, workspace, apply, merge, rowOfA } = await startWith("sed -i s/1/one/ a");
      sh(workspace, "echo mine >> a");
      await merge();
      await apply("a");
      await agent.write("c", "c\n");
      await agent.undo();
      if (way !== "undo") await agent.rollBackTo((await agent.checkpoints()).at(-1));
      await agent.write("a", LINES.replace("1", "uno"));
      expect(await rowOfA()).toMatchObject({ path: "a", changed_by_user: true });
    },
  );
});
