// P6: the user's files change only at apply, wholly or not at all.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const FILES = { a: "one\n", "dir/b": "two\n" };
const approve = (daemon, id) => daemon.call("approval.decide", { id, decision: "approve" });

test("an agent's apply waits for an approval that shows the diff, and that survives kill -9", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  await agent.write("a", "changed\n");
  const { approval, ...plan } = await agent.call("plan.apply", { id: agent.id });
  expect(plan).toMatchObject({ state: "open", phase: "apply" });
  expect((await agent.call("plan.apply", { id: agent.id })).approval).toBe(approval);

  await daemon.crashAndRestart();
  const diff = await agent.call("plan.diff", { id: agent.id });
  expect((await daemon.call("approval.list")).approvals).toMatchObject([
    { id: approval, tool: "plan.apply", input: diff },
  ]);
  expect((await daemon.cli(["approvals"])).stdout).toMatch(/-one\n\s*\+changed/);
  expect(sh(workspace, "cat a")).toBe("one\n");

  const waiting = agent.call("approval.get", { id: approval, wait_ms: 30_000 });
  await approve(daemon, approval);
  expect(await waiting).toMatchObject({ state: "approved" });
  expect(sh(workspace, "cat a")).toBe("changed\n");
  expect(await agent.call("plan.diff", { id: agent.id })).toEqual(diff);
  await expect(approve(daemon, approval)).rejects.toThrow(/already approved/);
  await expect(agent.call("plan.undo", { id: agent.id })).rejects.toThrow(/Only the operator/);
  expect((await agent.submit("fs.list")).error.code).toBe("plan_closed");
});

test("an approval, or a digest, covers only the diff that was shown", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  const before = describeTree(workspace);
  await agent.shell("printf '\\0harmless' > bin");
  const { digest } = await agent.call("plan.diff", { id: agent.id });
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  // The patch is the same, since it says only that a binary file differs.
  await agent.shell("printf '\\0harmful!' > bin");

  await expect(daemon.call("plan.apply", { id: agent.id, digest })).rejects.toThrow(/no longer/);
  await approve(daemon, approval);
  expect(describeTree(workspace)).toBe(before);
  const [again] = (await daemon.call("approval.list")).approvals;
  expect(again).toMatchObject({ kind: "apply", rules: ["approval.covers"] });
  await daemon.call("approval.decide", { id: again.id, decision: "deny" });
  expect(describeTree(workspace)).toBe(before);
  expect(await agent.changes()).toEqual(["added bin"]);
});

test("a rollback passes the gate, and an unattended plan is refused what would ask", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES, { profile: "trusted" });
  await agent.write("a", "changed\n");
  const { approval } = await agent.rollBackTo((await agent.checkpoints())[0]);
  expect(await agent.read("a")).toBe("changed\n");
  await approve(daemon, approval);
  expect(await agent.read("a")).toBe("one\n");
  await expect(agent.rollBackTo({ id: "chk_none" })).rejects.toThrow(/no checkpoint/);

  const alone = await agentIn(daemon, workspace, { profile: { extends: "ci", thresholds: { apply: 1 } } });
  await alone.write("a", "changed\n");
  await expect(alone.call("plan.apply", { id: alone.id })).rejects.toThrow(/approval_unavailable/);
  expect(sh(workspace, "cat a")).toBe("one\n");
});

test("nothing is applied or rolled back under a running write, or by an agent that is paused", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES, { profile: "ci" });
  await agent.write("a", "changed\n");
  const job = await agent.submit("shell.exec", { command: "sleep 60" }, { wait_ms: 0 });
  await expect(agent.apply()).rejects.toThrow(job.id);
  await expect(agent.rollBackTo((await agent.checkpoints())[0])).rejects.toThrow(job.id);
  await agent.call("job.cancel", { id: job.id });
  await daemon.call("daemon.pause");
  await expect(agent.call("plan.apply", { id: agent.id })).rejects.toThrow(/paused/);
  await daemon.call("daemon.resume");
  await daemon.call("plan.pause", { id: agent.id });
  await expect(agent.call("plan.apply", { id: agent.id })).rejects.toThrow(/paused/);
  await daemon.call("plan.cancel", { id: agent.id });
  await expect(agent.apply()).rejects.toThrow(`The plan ${agent.id} is cancelled.`);
  expect(sh(workspace, "cat a")).toBe("one\n");
});

test("apply refuses, names the file and loses nothing when the user has changed the same one", async () => {
  const { daemon } = await startInWorkspace({});
  const cases = [
    ["echo mine > a", "echo ONE > a", "a"],
    ["echo mine > a", "rm a", "a"],
    ["echo mine > a", "chmod +x a", "a"],
    ["rm a", "echo more >> a", "a"],
    ["echo mine > new", "echo theirs > new", "new"],
    ["rm -r dir", "touch dir/theirs", "dir/theirs"],
    ["touch dir/mine", "mv dir moved; ln -s moved dir", "dir/mine"],
  ];
  for (const [plans, users, named] of cases) {
    const workspace = scratch(FILES);
    const agent = await agentIn(daemon, workspace);
    await agent.shell(`${plans}; echo harmless > 0-first`);
    const changes = await agent.changes();
    sh(workspace, users);
    const theirs = describeTree(workspace);
    await expect(agent.apply(), `${plans} against ${users}`).rejects.toThrow(`: ${named}.`);
    expect(describeTree(workspace)).toBe(theirs);
    expect(await agent.changes()).toEqual(changes);
  }
});

test("a conflict leaves the approval pending, and a file that was saved unchanged is none", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  await agent.write("a", "mine\n");
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  sh(workspace, "echo theirs > a");
  await expect(approve(daemon, approval)).rejects.toThrow(": a.");
  sh(workspace, "rm a; echo one > a");
  await approve(daemon, approval);

  sh(workspace, "echo later >> a");
  await expect(agent.undo()).rejects.toThrow(": a.");
  expect(sh(workspace, "cat a")).toBe("mine\nlater\n");
});

test("of two plans that change one file, one is applied and the other refused", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  const rival = await agentIn(daemon, workspace);
  await Promise.all([agent.write("a", "first\n"), rival.write("a", "second\n")]);
  const results = await Promise.allSettled([agent.apply(), rival.apply()]);
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  expect(sh(workspace, "cat a")).toBe("first\n");
});

test.each([
  ["while it prepares", (workspace) => readdirSync(workspace).some((name) => name.startsWith(".toolward"))],
  ["after its first removal", (workspace) => !existsSync(join(workspace, "z/999"))],
  ["after its first replacement", (workspace) => readFileSync(join(workspace, "f0"), "utf8") === "new\n"],
])(
  "an apply or undo that is killed %s is whole or not there",
  { timeout: 120_000 },
  async (_, hasGotThere) => {
    const { daemon, agent, workspace } = await startInWorkspace({});
    sh(workspace, "mkdir z; for i in $(seq 0 999); do echo old > f$i; echo $i > z/$i; done");
    const before = describeTree(workspace);
    await agent.shell(
      "rm -r z; echo file > z; mkdir n; for i in $(seq 0 999); do echo new > f$i; touch n/$i; done",
    );
    const after = await agent.shell(DESCRIBE);

    async function killDuring(request, when) {
      request.catch(() => {});
      while (!when()) await new Promise(setImmediate);
      process.kill(daemon.pid, "SIGKILL");
      await daemon.exited;
      await daemon.start();
      return (await daemon.call("plan.get", { id: agent.id })).state;
    }
    const state = await killDuring(agent.apply(), () => hasGotThere(workspace));
    expect(describeTree(workspace)).toBe(state === "applied" ? after : before);
    if (state !== "applied") await agent.apply();
    expect(describeTree(workspace)).toBe(after);

    const undone = await killDuring(agent.undo(), () => !existsSync(join(workspace, "n/999")));
    expect(describeTree(workspace)).toBe(undone === "undone" ? before : after);
  },
);

test("an apply that fails half way is taken back", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  const before = describeTree(workspace);
  await agent.shell("echo first > a; rm -r dir; echo last > z");
  const blobs = join(daemon.home, "stages", agent.id, "blobs");
  sh(blobs, "rm $(grep -l last *)");
  await expect(agent.apply()).rejects.toThrow(/nothing was changed/);
  expect(describeTree(workspace)).toBe(before);
  expect(await daemon.call("plan.get", { id: agent.id })).toMatchObject({ state: "open" });
});

test("an undo is kept for undo_days, and what a crash left is swept up", async () => {
  const { daemon, agent } = await startInWorkspace(FILES, { fresh: true });
  await agent.write("a", "changed\n");
  await agent.apply();
  sh(daemon.home, "mkdir -p stages/pln_stray/blobs");
  daemon.writeConfig({ undo_days: 0 });
  await daemon.crashAndRestart();
  await until(() => sh(daemon.home, "find stages undo -mindepth 1") === "");
  await expect(agent.undo()).rejects.toThrow(/undo_days/);
});

test("applied plans earn familiarity, and changed files cost confidence", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  await agent.write("a", "changed\n");
  await agent.apply();
  await (await agentIn(daemon, workspace)).apply();
  const next = await agentIn(daemon, workspace);
  await next.shell("touch 1 2 3 4 5");
  const { factors } = await next.call("policy.explain", { plan: next.id, tool: "fs.list" });
  expect(factors).toMatchObject({ familiarity: 0.1, complexity: 0.1 });
});

test("the patch is one that git applies, and the CLI shows it in colour and as text", async () => {
  const files = {
    ...FILES,
    "no end": "x",
    crlf: "a\r\nb\r\n",
    long: Array.from({ length: 9000 }, (_, line) => `${line}\n`).join(""),
  };
  const { daemon, agent, workspace } = await startInWorkspace(files);
  await agent.shell(`printf 'one\\n\\e[2Jtwo' > a; chmod +x a; rm dir/b; ln -s ../a dir/b; echo y >> 'no end'; touch empty $'new\\nline'
    sed -i s/b/c/ crlf; shuf long -o long`);
  const staged = await agent.shell(DESCRIBE);
  const { stdout } = await daemon.cli(["plan", "diff", agent.id], {
    env: { FORCE_COLOR: "1", NO_COLOR: undefined },
  });
  expect(stdout).toContain("\u001b[32m+\\u001b[2Jtwo");

  const patch = join(scratch(), "patch");
  writeFileSync(patch, (await daemon.cli(["plan", "diff", agent.id, "--patch"])).stdout);
  sh(workspace, `git apply --whitespace=nowarn ${patch}`);
  expect(describeTree(workspace)).toBe(staged);
});

test("a diff shows the conflicts that an apply would meet, to the user and to the agent", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ ...FILES, unread: "old\n" });
  const { id } = agent;
  sh(workspace, "echo mine >> unread");
  await agent.shell("echo new | tee a unread clean; rm -r dir");
  const { digest } = await agent.call("plan.diff", { id });
  sh(workspace, "echo mine | tee a dir/added");
  const diff = await agent.call("plan.diff", { id });
  expect(diff.files.filter((file) => file.conflict).map(({ path }) => path)).toEqual(["a", "dir/b"]);
  expect(diff.digest).toBe(digest);

  const commands = `toolward plan checkpoints ${id}.*toolward plan rollback ${id} CHECKPOINT`;
  const { stdout, stderr } = await daemon.cli(["plan", "diff", id]);
  expect(stdout).toMatch(/modified +a +\(conflict/);
  expect(stderr).toMatch(new RegExp(commands));
  expect(stderr).not.toContain("To apply exactly this");
  await expect(agent.apply()).rejects.toThrow(`toolward plan merge ${id}`);
  const shown = textOf(await (await mcpClient(daemon, "2.x", agent.session)).call("toolward_diff"));
  expect(shown).toMatch(/^modified a \[conflict]$.*^modified unread \[changed_by_user]$/ms);
  expect(shown).toMatch(/^\[conflict]: .*toolward_rollback.*\n\[changed_by_user]: .*toolward_rollback/m);

  sh(workspace, "echo one > a; rm dir/added");
  expect(JSON.stringify(await agent.call("plan.diff", { id }))).not.toContain("conflict");
  await agent.apply();
  expect(JSON.stringify(await agent.call("plan.diff", { id }))).not.toContain("conflict");
});

test("`approve` says so if an apply was out of date, and names the approval that now waits", async () => {
  const { daemon, agent } = await startInWorkspace(FILES);
  await agent.write("a", "first\n");
  await agent.call("plan.apply", { id: agent.id });
  const waiting = async () => (await daemon.call("approval.list")).approvals[0].id;
  for (const which of ["--all", undefined]) {
    await agent.write("a", `${which}\n`);
    const { stdout } = await daemon.cli(["approve", which ?? (await waiting())]);
    expect(stdout).toMatch(new RegExp(`nothing was done.*${await waiting()}`));
  }
  expect((await daemon.cli(["approve", "--all"])).stdout).toMatch(/plan.apply +approved\n$/);
});
