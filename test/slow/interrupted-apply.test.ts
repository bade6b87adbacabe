// P6 at every moment of an apply or undo: under a crash, a cancel, and a save by the user.
import { once } from "node:events";
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon } from "../support/daemon.ts";
import { mcpClient, textOf } from "../support/mcp.ts";
import { stepping } from "../support/stepping.ts";
import { steppingGit } from "../support/stepping-git.ts";
import { scratch } from "../support/system.ts";
import { agentIn, DESCRIBE, describeTree, GIT, sh } from "../support/workspace.ts";

const SLOW = { timeout: 300_000 };

/** A daemon that can be stopped at any change of the workspace, and a plan that has run `command` there. */
async function prepare(setUp, command) {
  const workspace = scratch();
  onTestFinished(() => sh(workspace, "chmod -R u+rwx ."));
  sh(workspace, setUp);
  const stepper = stepping(workspace);
  const daemon = await startDaemon({ env: stepper.env });
  const agent = await agentIn(daemon, workspace);
  await agent.shell(command);
  const stopAt = (step, request) => stepper.stopAt(step, () => ({ pid: daemon.pid, work: request() }));
  /** Goes step by step, until no file is old any more. */
  async function stopWhenSwapped(request) {
    let stop = await stopAt(1, request);
    while (stop.isStopped && sh(workspace, "cat *").includes("old")) {
      const { outcome } = stop;
      stop = await stopAt(1, () => process.kill(daemon.pid, "SIGCONT") && outcome);
    }
    expect(stop.isStopped).toBe(true);
  }
  const stateOfPlan = async () => (await daemon.call("plan.get", { id: agent.id })).state;
  return { workspace, daemon, agent, stepper, stopAt, stopWhenSwapped, stateOfPlan };
}

/** Describes a tree, including the contents of unreadable files, without changing their modes. */
const describeLocked = (workspace) => sh(workspace, `unshare --map-root-user bash -c ${quoted(DESCRIBE)}`);
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

async function kill(daemon) {
  process.kill(daemon.pid, "SIGKILL");
  await daemon.exited;
}

test.each([
  [
    "files, folders and links",
    "echo old | tee edited goes turns; mkdir -m 750 was; touch was/in; ln -s edited link",
    "echo new | tee edited comes; rm -r goes turns was; mkdir turns; touch turns/in was; ln -sf comes link",
  ],
  [
    "what its owner may not read",
    "mkdir vault stays; echo old | tee a drop vault/key; chmod 200 drop; chmod 0 vault/key vault; chmod 555 stays",
    `echo new | tee a made; chmod 200 made; rm drop; chmod 700 vault; rm -f vault/key; rmdir vault
      chmod u+w stays; mkdir stays/shut; touch stays/shut/in; chmod 0 stays/shut; chmod u-w stays`,
  ],
])(
  "an apply and an undo of %s are whole or not there after a crash at any step",
  SLOW,
  async (_, ...work) => {
    const { workspace, daemon, agent, stopAt, stateOfPlan } = await prepare(...work);
    const before = describeLocked(workspace);
    async function crashAtEachStep(request, from, state) {
      for (let step = 1; ; step++) {
        const { isStopped, outcome } = await stopAt(step, request);
        if (!isStopped) return { steps: step - 1, outcome: await outcome };
        await kill(daemon);
        await daemon.start();
        expect([describeLocked(workspace), await stateOfPlan()], `after a crash at step ${step}`).toEqual([
          from,
          state,
        ]);
      }
    }
    const applied = await crashAtEachStep(agent.apply, before, "open");
    expect(applied).toMatchObject({
      steps: expect.toSatisfy((steps) => steps > 10),
      outcome: { state: "applied" },
    });
    const after = describeLocked(workspace);
    expect(after).not.toBe(before);
    const undone = await crashAtEachStep(agent.undo, after, "applied");
    expect(undone).toMatchObject({
      steps: expect.toSatisfy((steps) => steps > 10),
      outcome: { state: "undone" },
    });
    expect(describeLocked(workspace)).toBe(before);
  },
);

test("a partial apply and its undo change the files and the stage together, or neither", SLOW, async () => {
  const { workspace, daemon, agent, stopAt } = await prepare(
    "echo old | tee edited goes stays",
    "echo new | tee edited stays; rm goes; mkdir new; echo 1 | tee new/comes new/waits",
  );
  const stateNow = async () => [
    describeTree(workspace),
    (await daemon.call("plan.diff", { id: agent.id })).patch,
  ];
  async function crashAtEachStep(request) {
    const before = await stateNow();
    for (let step = 1; (await stopAt(step, request)).isStopped; step++) {
      await kill(daemon);
      await daemon.start();
      expect(await stateNow(), `after a crash at step ${step}`).toEqual(before);
    }
    expect(await stateNow()).not.toEqual(before);
  }
  const apply = (paths) => () => daemon.call("plan.apply", { id: agent.id, paths });
  await apply(["stays"])();
  const before = await stateNow();
  await crashAtEachStep(apply(["edited", "goes", "new/comes"]));
  await crashAtEachStep(agent.undo);
  expect(await stateNow()).toEqual(before);
  await agent.undo();
  expect(sh(workspace, "cat *")).toBe("old\nold\nold\n");
});

test("files and branches come and go together, after a crash around any change of a ref", SLOW, async () => {
  const git = steppingGit();
  const daemon = await startDaemon({ env: git.env });
  const workspace = scratch({ a: "old\n" });
  sh(workspace, `${GIT} init -q; git add a; ${GIT} commit -qm first`);
  const stateNow = () => sh(workspace, "ls -A; cat a; git for-each-ref --format='%(refname)'");
  const before = stateNow();
  async function crashAt(step, request) {
    const { pid } = await git.stopAt(step, request);
    if (!pid) return false;
    await kill(daemon);
    process.kill(pid, "SIGKILL");
    await daemon.start();
    expect(stateNow(), `after a crash at step ${step}`).toBe(before);
    return true;
  }
  let step = 1;
  for (let isCutOff = true; isCutOff; step++) {
    const agent = await agentIn(daemon, workspace);
    await agent.shell(`git switch -qc one; echo new > a; ${GIT} commit -qam ${step}`);
    if (step <= 2) expect(await crashAt(step, agent.apply)).toBe(true);
    expect(await agent.apply()).toMatchObject({ applied: { files: 1, branches: ["one"] } });
    // Once its files are changed back, an undo is finished and not taken back.
    isCutOff = await crashAt(step, agent.undo);
    expect(await daemon.call("plan.get", { id: agent.id })).toMatchObject({ state: "undone" });
    expect(await daemon.events({ plan: agent.id, type: "plan.branches_removed" })).toHaveLength(1);
  }
  expect([step > 3, stateNow()]).toEqual([true, before]);
});

// Root needs to unlock nothing.
test.skipIf(process.getuid() === 0)(
  "a crash while a job copies what its owner may not read leaves the modes as they were",
  SLOW,
  async () => {
    const { workspace, daemon, stopAt } = await prepare(
      "mkdir vault; echo old > vault/key; chmod 0 vault/key vault",
      "true",
    );
    const before = describeLocked(workspace);
    for (let step = 1; ; step++) {
      // Each try needs a new plan, since the last would refuse the same call as one retry too many.
      const agent = await agentIn(daemon, workspace);
      const { isStopped } = await stopAt(step, () => agent.shell("chmod -R u+rwx vault; rm -r vault"));
      if (!isStopped)
        return expect([step > 6, await agent.changes()]).toEqual([
          true,
          expect.arrayContaining(["deleted vault/key"]),
        ]);
      await kill(daemon);
      await daemon.start();
      expect(describeLocked(workspace), `after a crash at step ${step}`).toBe(before);
    }
  },
);

test(
  "folders get their modes back after a crash in an apply, and another at any step of its recovery",
  SLOW,
  async () => {
    const { workspace, daemon, agent, stepper, stopAt, stateOfPlan } = await prepare(
      "mkdir -m 555 stays; mkdir -m 750 goes; touch goes/in",
      "rm -r goes; cd stays; chmod u+w .; touch in; chmod u-w .",
    );
    const before = describeTree(workspace);
    let step = 1;
    for (let isCutOff = true; isCutOff; step++) {
      // Late enough for both folders to have changed.
      expect((await stopAt(7, agent.apply)).isStopped).toBe(true);
      await kill(daemon);
      expect([readdirSync(workspace), readdirSync(join(workspace, "stays"))]).toEqual([
        ["stays"],
        expect.arrayContaining(["in"]),
      ]);
      let recovery = null;
      ({ isStopped: isCutOff } = await stepper.stopAt(step, () => {
        recovery = daemon.cli(["serve", "--port", "0"]);
        return { pid: recovery.child.pid, work: once(recovery.child.stdout, "data") };
      }));
      recovery.child.kill("SIGKILL");
      await recovery;
      await daemon.start();
      expect([describeTree(workspace), await stateOfPlan()], `at step ${step}`).toEqual([before, "open"]);
    }
    expect(step).toBeGreaterThan(5);
  },
);

test("a plan that is cancelled during its apply stays so, and its files are taken back", async () => {
  const { workspace, daemon, agent, stopAt } = await prepare("echo one > a", "rm a; touch $(seq 1 50)");
  const before = describeTree(workspace);
  const { isStopped, outcome } = await stopAt(60, agent.apply);
  expect([isStopped, readdirSync(workspace)]).toEqual([true, expect.not.arrayContaining(["a"])]);
  const cancelling = daemon.call("plan.cancel", { id: agent.id });
  await new Promise(setImmediate);
  process.kill(daemon.pid, "SIGCONT");
  expect(await cancelling).toMatchObject({ state: "cancelled" });
  expect(await outcome).toMatchObject({ kind: "conflict" });
  expect(describeTree(workspace)).toBe(before);
  const types = (await daemon.events({ plan: agent.id })).map(({ type }) => type);
  expect(types.filter((type) => /^plan\.(applied|cancelled)$/.test(type))).toEqual(["plan.cancelled"]);
});

const SAVES = {
  "in place": (path) => writeFileSync(path, "mine\n"),
  "by rename": (path) => renameSync(join(scratch({ saved: "mine\n" }), "saved"), path),
};

test.each(Object.keys(SAVES))(
  "a file that the user saves %s at any step of an apply is kept",
  SLOW,
  async (how) => {
    const setUp = "rm -f *; echo old | tee edited goes other";
    const { workspace, daemon, agent, stopAt } = await prepare(setUp, "true");
    const outcomes = new Set();
    for (const name of ["edited", "comes", "goes"]) {
      for (let step = 1; ; step++) {
        sh(workspace, setUp);
        const { id: plan } = await agent.call("plan.create", {});
        for (const path of ["edited", "comes", "other"])
          await agent.submit("fs.write", { path, content: "new" }, { plan });
        await agent.submit("fs.delete", { path: "goes" }, { plan });
        const { isStopped, outcome } = await stopAt(step, () => daemon.call("plan.apply", { id: plan }));
        if (!isStopped) break;
        SAVES[how](join(workspace, name));
        process.kill(daemon.pid, "SIGCONT");
        const { state = "refused" } = await outcome;
        outcomes.add(state);
        const rest =
          state === "applied"
            ? { edited: "new", comes: "new", other: "new" }
            : { edited: "old", goes: "old", other: "old" };
        const found = readdirSync(workspace).map((it) => [
          it,
          readFileSync(join(workspace, it), "utf8").trim(),
        ]);
        expect(Object.fromEntries(found), `${name} at step ${step}`).toEqual({ ...rest, [name]: "mine" });
      }
    }
    expect(outcomes).toEqual(new Set(["applied", "refused"]));
  },
);

test("a restore that cannot finish is loud, holds other applies back, and can be tried again", async () => {
  const { workspace, daemon, agent, stopWhenSwapped } = await prepare(
    "echo old | tee a b",
    "echo new | tee a b",
  );
  const before = describeTree(workspace);
  const other = await agentIn(daemon, workspace);
  await other.write("c", "other\n");
  const undo = join(daemon.home, "undo", agent.id);
  async function crashAndLoseOldVersions() {
    await stopWhenSwapped(agent.apply);
    await kill(daemon);
    renameSync(undo, `${daemon.home}-away`);
    await daemon.start();
  }

  await crashAndLoseOldVersions();
  const reason = expect.stringContaining(
    `may be half changed. Mend the cause, then: toolward plan restore ${agent.id}`,
  );
  expect((await daemon.call("status")).unrestored).toEqual([{ plan: agent.id, reason }]);
  expect((await other.call("status")).unrestored).toEqual([]);
  expect((await daemon.cli(["report"])).stdout).toMatch(
    /could not be restored\n.*\n.*Run `toolward plan restore /,
  );
  expect(await daemon.events({ type: "plan.restore_failed" })).toMatchObject([{ plan: agent.id, reason }]);
  expect((await daemon.cli(["status"])).stdout).toEqual(reason);
  await daemon.stop();
  expect((await daemon.cli(["start", "--port", "0"])).stderr).toEqual(reason);
  await daemon.cli(["stop"]);
  await daemon.start();
  for (const apply of [agent.apply, other.apply]) await expect(apply()).rejects.toThrow("half changed");
  expect(await daemon.cli(["plan", "restore", agent.id])).toMatchObject({ code: 1, stderr: reason });

  renameSync(`${daemon.home}-away`, undo);
  expect(await daemon.cli(["plan", "restore", agent.id])).toMatchObject({ code: 0 });
  expect([describeTree(workspace), (await daemon.call("status")).unrestored]).toEqual([before, []]);
  await expect(daemon.call("plan.restore", { id: agent.id })).rejects.toThrow("no files to restore");

  await crashAndLoseOldVersions();
  rmSync(`${daemon.home}-away`, { recursive: true });
  await daemon.call("plan.restore", { id: agent.id, give_up: true });
  expect(await other.apply()).toMatchObject({ state: "applied" });
});

test.each([
  [
    "a file that the user has edited since",
    "echo mine | tee -a a b",
    /may hold changes of the apply: a, b\./,
  ],
  ["a restore that fails", 'rm -r "$UNDO"', /may be half changed/],
])("after a crash in an apply, the user and the agent are told of %s", async (_, meanwhile, told) => {
  const { workspace, daemon, agent, stopWhenSwapped } = await prepare(
    "echo old | tee a b",
    "echo new | tee a b",
  );
  const { approval: id } = await agent.call("plan.apply", { id: agent.id });
  await stopWhenSwapped(() => daemon.call("approval.decide", { id, decision: "approve" }));
  await kill(daemon);
  sh(workspace, `UNDO=${daemon.home}/undo; ${meanwhile}`);
  const { stderr } = await daemon.cli(["start", "--port", "0"]);
  await daemon.cli(["stop"]);
  expect.soft(stderr).toMatch(told);

  await daemon.start();
  expect.soft((await daemon.cli(["report"])).stdout.split("## Warnings")[1]).toMatch(told);
  const { call } = await mcpClient(daemon, "2.x", agent.session);
  const answer = textOf(await call("toolward_wait", { id }));
  expect(answer).toMatch(told);
  expect(answer).not.toMatch(/changed nothing/);
});
