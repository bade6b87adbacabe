// Staging at size: many files, deep folders, holes, and what is merely deleted.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, watch, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, describeTree, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

/** More than one commit records of a revision, and more than a job hashes of what it deletes. */
const MANY =
  "for p in {1..25}; do mkdir -p many/$p/lib; for n in {1..60}; do echo $p $n > many/$p/lib/$n; done; done";

const blobFolder = (daemon, agent) => join(daemon.home, "stages", agent.id, "blobs");
const blobsOf = (daemon, agent) =>
  existsSync(blobFolder(daemon, agent)) ? readdirSync(blobFolder(daemon, agent)) : [];
const kilobytesIn = (folder) => Number.parseInt(sh(folder, "du -sk ."), 10);

/** The workspace is made first, so that nothing in it is newer than the plan. */
async function startAfter(command, config = {}) {
  const workspace = scratch();
  sh(workspace, command);
  const daemon = await startDaemon({ config });
  return { daemon, workspace, agent: await agentIn(daemon, workspace, { profile: "auto" }) };
}

describe.each(["overlay", "copy"])("%s", (stage) => {
  test("many files outlast a crash, roll back, and are applied and undone exactly", async () => {
    const { daemon, workspace, agent } = await startAfter("echo mine > mine", { stage });
    const before = describeTree(workspace);
    const installed = await agent.shell(`${MANY}; chmod 555 many/3; ln -s 1 many/4/lib/link; ${DESCRIBE}`);
    await agent.shell("rm -r many/1?");
    await daemon.crashAndRestart();
    await agent.rollBackTo((await agent.checkpoints()).at(-1));
    expect(await agent.shell(DESCRIBE)).toBe(installed);
    await agent.apply();
    expect(describeTree(workspace)).toBe(installed);
    await agent.undo();
    expect(describeTree(workspace)).toBe(before);
  }, 120_000);

  test("one write in place among many files is found, though its size and time are as before", async () => {
    const { agent } = await startAfter("true", { stage });
    await agent.shell(MANY);
    await agent.shell("true");
    await agent.shell("f=many/7/lib/9; touch -r $f /tmp/time; printf 8 1<> $f; touch -r /tmp/time $f");
    expect(await agent.read("many/7/lib/9")).toBe("8 9\n");
  }, 120_000);

  test("among many folders, those that are swapped, linked or locked are told from those that stay", async () => {
    const { agent, workspace } = await startAfter("true", { stage });
    await agent.shell(`${MANY}; chmod 500 many/6`);
    const changes = [
      "mv 1 was-1; mv 2 1; mv was-1 2",
      // Through the link, 3/lib is still the very same folder.
      "mv 3 moved; ln -s moved 3",
      "mv 4 old; mkdir 4; mv old/lib 4/lib",
      "echo changed > 5/lib/1; chmod 0 5",
      "echo changed > 6/lib/1",
    ];
    await agent.shell(`cd many; ${changes.join("; ")}`);
    const expected = await agent.shell(`chmod 700 many/[56]; ${DESCRIBE}`);
    await agent.apply();
    expect(describeTree(workspace)).toBe(expected);
  }, 120_000);

  test("a folder that holds a pipe and a stale socket is removed without a conflict", async () => {
    const workspace = scratch({ "run/log": "old\n" });
    sh(workspace, "mkfifo run/pipe");
    const server = createServer().listen(join(workspace, "run/listening"));
    sh(workspace, "ln run/listening run/socket");
    await new Promise((resolve) => server.close(resolve));
    const agent = await agentIn(await startDaemon({ config: { stage } }), workspace, { profile: "auto" });
    await agent.shell("rm -r run");
    await agent.apply();
    expect(readdirSync(workspace)).toEqual([]);
    await agent.undo();
    expect(readFileSync(join(workspace, "run/log"), "utf8")).toBe("old\n");
  });
});

test("what is merely deleted is not copied until the apply, and an undo brings it back", async () => {
  const { daemon, workspace, agent } = await startAfter(`${MANY}; head -c 3M /dev/urandom > many/large`, {
    max_stage_mb: 1,
  });
  const before = describeTree(workspace);
  await agent.shell("rm -r many");
  expect(blobsOf(daemon, agent)).toEqual([]);
  expect((await agent.call("plan.diff", { id: agent.id, path: "many/25/lib/60" })).patch).toContain(
    "-25 60\n",
  );
  await agent.apply();
  expect(readdirSync(workspace)).toEqual([]);
  await agent.undo();
  expect(describeTree(workspace)).toBe(before);
}, 120_000);

test("the user's edit of a deleted file is a conflict, whether or not the file was hashed", async () => {
  const { workspace, agent } = await startAfter(MANY);
  await agent.shell("rm -r many");
  sh(workspace, "for f in many/*/lib/*; do printf x 1<> $f; done");
  const edited = describeTree(workspace);
  await expect(agent.apply()).rejects.toThrow("and 1480 more");
  expect(describeTree(workspace)).toBe(edited);
}, 120_000);

test("a large deletion can be applied after an apply of it was taken back", async () => {
  const { workspace, agent } = await startAfter(
    `${GIT} init -q; ${GIT} commit -q --allow-empty -m Start; ${MANY}`,
  );
  await agent.shell(`git switch -qc one; ${GIT} commit -q --allow-empty -m One; rm -r many`);
  sh(workspace, "touch .git/refs/heads/one.lock");
  await expect(agent.apply()).rejects.toThrow("nothing was changed");
  sh(workspace, "rm .git/refs/heads/one.lock");
  await agent.apply();
  expect(readdirSync(workspace)).toEqual([".git"]);
}, 120_000);

test("a merge marks deleted files of which only the stamps have moved, and puts no markers in them", async () => {
  const { daemon, workspace, agent } = await startAfter(MANY);
  await agent.shell("rm -r many");
  sh(workspace, `cp -al many ${scratch()}`);
  await expect(agent.apply()).rejects.toThrow("and 480 more");
  expect(await daemon.call("plan.merge", { id: agent.id })).toMatchObject({ unresolved: [] });
  expect((await agent.apply()).applied.warnings).toEqual([expect.stringContaining("and 480 more")]);
  expect(readdirSync(workspace)).toEqual([]);
}, 120_000);

test("a deleted file that is written again is compared with the user's, and keeps the user's edit a conflict", async () => {
  const { workspace, agent } = await startAfter(`${MANY}; echo old > edited`);
  await agent.shell("rm -r many edited");
  writeFileSync(join(workspace, "edited"), "mine\n");
  await agent.shell(`${MANY}; echo new > many/25/lib/60; echo agent > edited`);
  expect(await agent.changes()).toEqual(["modified edited", "modified many/25/lib/60"]);
  await expect(agent.apply()).rejects.toThrow(": edited.");
  expect(readFileSync(join(workspace, "edited"), "utf8")).toBe("mine\n");
}, 120_000);

test("a file with holes keeps them in the stage, the jail and the workspace, and they count to no quota", async () => {
  const { daemon, workspace, agent } = await startAfter("true", { max_stage_mb: 8 });
  const sum = await agent.shell(
    "echo a > disk; truncate -s 100M disk; echo b >> disk; truncate -s 200M disk; cksum disk",
  );
  await daemon.crashAndRestart();
  expect(await agent.shell("cksum disk")).toBe(sum);
  expect(kilobytesIn(blobFolder(daemon, agent))).toBeLessThan(1024);
  expect(Number.parseInt(await agent.shell("du -k disk"), 10)).toBeLessThan(1024);
  await agent.apply();
  expect(sh(workspace, "cksum disk")).toBe(sum);
  expect(kilobytesIn(workspace)).toBeLessThan(1024);
}, 120_000);

test("a cancel stops the staging of a command that has ended, and nothing of it stays", async () => {
  const { daemon, agent } = await startAfter("true");
  const command = "truncate -s 8000M large";
  const job = await agent.submit("shell.exec", { command }, { wait_ms: 0 });
  await until(() => blobsOf(daemon, agent).some((name) => name.startsWith("new-")));
  const names = new Set();
  const watcher = watch(blobFolder(daemon, agent), (_, name) => names.add(name));
  onTestFinished(() => watcher.close());
  await agent.call("job.cancel", { id: job.id });
  expect(await agent.ended(job)).toMatchObject({ state: "cancelled" });
  expect(await agent.shell("ls")).toBe("");
  await until(() => blobsOf(daemon, agent).length === 0);
  expect(await agent.changes()).toEqual([]);
  // A file gets its hash for a name once it has been read to the end.
  expect([...names]).toEqual([expect.stringMatching(/^new-/)]);
});

test("a file 1,400 folders deep is staged, shown, applied and undone", async () => {
  const { workspace, agent } = await startAfter("true");
  const path = `${"d/".repeat(1400)}file`;
  await agent.shell(`mkdir -p ${path.slice(0, -5)}; echo deep > ${path}`);
  expect(await agent.changes()).toEqual([`added ${path}`]);
  await agent.apply();
  expect(readFileSync(join(workspace, path), "utf8")).toBe("deep\n");
  await agent.undo();
  expect(readdirSync(workspace)).toEqual([]);
}, 120_000);

test("what a crash has left of an unrecorded revision, in rows or in half a blob, counts for nothing", async () => {
  const { daemon, workspace, agent } = await startInWorkspace({});
  await agent.write("first", "first\n");
  await daemon.stop("SIGKILL");
  const db = new Database(join(daemon.home, "toolward.db"));
  const edits = JSON.stringify([["ghost", { base: null, entry: { type: "symlink", target: "x" } }]]);
  for (const part of [0, 1])
    db.prepare("INSERT INTO stage_edits VALUES (?, 2, ?, NULL, ?)").run(agent.id, part, edits);
  db.close();
  const halfBlob = join(blobFolder(daemon, agent), createHash("sha256").update("second\n").digest("hex"));
  writeFileSync(halfBlob, "sec");
  await daemon.start();
  expect(await agent.changes()).toEqual(["added first"]);
  expect(statSync(halfBlob).size).toBe(3);
  await agent.write("second", "second\n");
  await daemon.crashAndRestart();
  await agent.apply();
  expect(sh(workspace, "ls; cat second")).toBe("first\nsecond\nsecond\n");
});
