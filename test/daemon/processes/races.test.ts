// P6 while programs keep running: no write is lost or made up, whatever they and the user do meanwhile.
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { scriptedServer } from "../../support/mcp.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep } from "../../support/system.ts";
import { DESCRIBE, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

/** Longer than a tick of the clock that gives files their times. */
const nextTick = () => sleep(30);

/** Makes, empties, moves and removes files, folders and links at random, until /tmp/stop exists. */
const CHURN = `import os, random, shutil, time
random.seed(1)
def path(): return "w/" + "/".join(random.choice("abc") for _ in range(random.randint(1, 3)))
def write(): open(path(), "w").write(str(random.random()) * random.choice([1, 100000]))
steps = [write, write, lambda: os.truncate(path(), 0), lambda: os.makedirs(path()), lambda: shutil.rmtree(path()),
  lambda: os.unlink(path()), lambda: os.rename(path(), path()), lambda: os.symlink("nowhere", path())]
while not os.path.exists("/tmp/stop"):
  try: random.choice(steps)()
  except OSError: pass
  time.sleep(0.0005)
print("done")`;

describe.each(["overlay", "copy"])("on a %s stage", (stage) => {
  const begin = (files, config = {}) => startInWorkspace(files, { config: { stage, ...config } });
  const withServer = (files) => begin(files, { mcp_servers: { s: scriptedServer() } });

  test("a process that changes files at random stops no job, and the apply gives what it left", async () => {
    const { agent, workspace } = await begin({ "churn.py": CHURN, "w/a/a": "1", "w/b/b/b": "2", "w/c": "3" });
    const process = await start(agent, "python3 churn.py");
    for (let round = 0; round < 12; round++) {
      await agent.write("mine", `${round}`);
      await agent.shell("true");
      await agent.run("fs.list", {});
    }
    await agent.shell("touch /tmp/stop");
    await outputUntil(agent, process, "done");
    const seen = await agent.shell(DESCRIBE);
    await agent.apply();
    expect(describeTree(workspace)).toBe(seen);
  }, 120_000);

  test("what a process writes as soon as it sees a file tool's change is staged", async () => {
    const { agent } = await begin({ a: "" });
    const reacting = "while :; do while [ -e a ]; do :; done; echo again > a; echo wrote; done";
    const process = await start(agent, reacting);
    for (let round = 0; round < 8; round++) {
      await agent.run("fs.delete", { path: "a" });
      await outputUntil(agent, process, "wrote");
      expect(await agent.read("a")).toBe("again\n");
    }
  });

  test("a write is staged after a failed command during which the last process ended", async () => {
    const { agent } = await begin({ a: "old\n" });
    const process = await start(agent, "cat");
    const { sleep: marked, count } = markedSleep();
    const job = await agent.submit("shell.exec", { command: `echo bad >> a; ${marked}` }, { wait_ms: 0 });
    await until(count);
    await agent.run("shell.stop", { process });
    await agent.call("job.cancel", { id: job.id });
    await agent.ended(job);
    await agent.shell("echo new >> a");
    expect(await agent.read("a")).toBe("old\nnew\n");
  });

  test("commands see what the user adds to a folder that was removed and made again beside a process", async () => {
    const { agent, workspace } = await begin({ "docs/inner/a": "" });
    await start(agent, "cat");
    await agent.shell("rm -r docs; mkdir -p docs/inner");
    sh(workspace, "echo theirs > docs/inner/notes; mkdir docs/new; touch docs/new/b");
    await nextTick();
    expect(await agent.shell("echo more >> docs/inner/notes; ls docs/inner docs/new")).toBe(
      "docs/inner:\nnotes\n\ndocs/new:\nb\n",
    );
    expect(await agent.changes()).toEqual(["deleted docs/inner/a", "modified docs/inner/notes"]);
    await agent.apply();
    expect(readFileSync(join(workspace, "docs/inner/notes"), "utf8")).toBe("theirs\nmore\n");
  });

  test("the user's save of a file that a process has mapped is not overwritten unseen", async () => {
    const { agent, workspace } = await begin({ a: "old\n" });
    const mapping = `import ctypes, os; fd = os.open("a", 0); ctypes.CDLL(None).mmap(None, 4, 1, 2, fd, 0); os.close(fd); input("up")`;
    await outputUntil(agent, await start(agent, `python3 -c '${mapping}'`), "up");
    writeFileSync(join(workspace, "saving"), "theirs\n");
    renameSync(join(workspace, "saving"), join(workspace, "a"));
    await nextTick();
    await agent.read("a");
    await agent.shell("sed -i '$a more' a");
    const { files } = await agent.call("plan.diff", { id: agent.id });
    if (stage === "copy") expect(await agent.read("a")).toBe("theirs\nmore\n");
    else expect(files).toMatchObject([{ path: "a", changed_by_user: true }]);
  });

  test("a file that a server saved unchanged, and the user then edits, is no change of the plan's", async () => {
    const names = [..."abcdefgh"];
    const { agent, workspace } = await withServer(Object.fromEntries(names.map((name) => [name, "old\n"])));
    for (const name of names) {
      await agent.run("s.sh", { command: `echo old > ${name}` });
      await nextTick();
      writeFileSync(join(workspace, name), "theirs\n");
    }
    expect(await agent.changes()).toEqual([]);
  });

  test("a server's failed call leaves no changes, and restarts it only if it keeps a changed file open", async () => {
    const { agent } = await withServer({ db: "old\n" });
    const { sleep: marked, count } = markedSleep();
    await agent.run("s.background", { argv: ["sh", "-c", `exec 3>>db; ${marked}`] });
    await until(count);
    const first = await agent.run("s.whoami", {});
    const fail = async (command) => {
      expect(await agent.submit("s.sh", { command, fail: true })).toMatchObject({ state: "failed" });
      expect(await agent.changes()).toEqual([]);
      return agent.run("s.whoami", {});
    };
    expect(await fail("echo bad > other")).toEqual(first);
    expect(await fail("echo bad >> db")).not.toEqual(first);
  });
});

test("a fork that fails in a jail's holder fails one command, and ends no process", async () => {
  const { agent, daemon } = await startInWorkspace({}, { config: { stage: "overlay" }, fresh: true });
  const process = await start(agent, "cat");
  const childrenOf = (pid) =>
    readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
    );
  const outer = childrenOf(daemon.pid).find((pid) =>
    sh("/", `cat /proc/${pid}/cmdline 2>/dev/null; true`).includes("--hostname"),
  );
  const [holder] = childrenOf(childrenOf(outer)[0]);
  sh("/", `prlimit --pid ${holder} --nproc=1:`);
  const { state } = await agent.submit("shell.exec", { command: "true" });
  // The kernel holds root to no such limit.
  expect(state).toBe(sh("/", "id -u") === "0\n" ? "succeeded" : "failed");
  await agent.run("shell.write", { process, text: "alive" });
  await outputUntil(agent, process, "alive");
});
