// The first start on a home of an older format, also when that start goes wrong.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { takeWriterLock } from "../../../runtime/store/engine/database.ts";
import { HOMES } from "../../fixtures/store-home.ts";
import { startDaemon } from "../../support/daemon.ts";
import { ROOT, runCli, scratch } from "../../support/system.ts";

function olderHome() {
  const folder = scratch();
  execFileSync("tar", ["-xzf", join(HOMES, "0.1.0.tar.gz"), "--no-same-owner", "home"], { cwd: folder });
  const home = join(folder, "home");
  const toolward = (...args) => runCli(args, { env: { ...process.env, TOOLWARD_HOME: home } });
  return { folder, home, toolward };
}

/** A home's format, records and file contents. */
function contentsOf(home) {
  const db = new Database(join(home, "toolward.db"), { readonly: true });
  const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1").pluck().all();
  const rows = tables.map((table) => [table, db.prepare(`SELECT * FROM ${table}`).all()]);
  const format = db.pragma("user_version", { simple: true });
  db.close();
  const list = "find config.yaml tools stages undo -type f | sort | xargs sha1sum";
  return { format, rows, files: `${execFileSync("sh", ["-c", list], { cwd: home })}` };
}

test("an older home can be backed up by hand, and is not migrated without a backup", async () => {
  const { folder, home, toolward } = olderHome();
  const before = contentsOf(home);
  expect(before).toMatchObject({ format: 1, files: expect.stringMatching(/stages.*undo/s) });

  const olderDaemon = takeWriterLock(join(home, "daemon.lock"));
  expect((await toolward("backup", join(folder, "mine"))).stderr).toContain("Stop it first");
  olderDaemon.release();
  expect(await toolward("backup", join(folder, "mine"))).toMatchObject({ code: 0 });
  expect(contentsOf(join(folder, "mine"))).toEqual(before);

  writeFileSync(join(home, "backups"), "in the way");
  expect(await toolward("serve")).toMatchObject({ code: 1, stderr: expect.stringContaining("not upgraded") });
  expect(contentsOf(home)).toEqual(before);

  rmSync(join(home, "backups"));
  const { stderr } = await toolward("start");
  await toolward("stop");
  expect(stderr).toContain(join(home, "backups/format-1"));
  await startDaemon({ home });
  expect(readdirSync(join(home, "backups"))).toEqual(["format-1"]);
  expect(contentsOf(join(home, "backups/format-1"))).toEqual(before);
  expect(contentsOf(home).format).toBeGreaterThan(1);

  writeFileSync(join(folder, "mine/config.yaml"), "backup_before_upgrade: false");
  await startDaemon({ home: join(folder, "mine") });
  expect(readdirSync(join(folder, "mine"))).not.toContain("backups");
});

function runSql(home, sql) {
  const db = new Database(join(home, "toolward.db"));
  db.exec(sql);
  db.close();
}

test("an upgrade that fails half way leaves the older format, and one backup of it", async () => {
  const { home, toolward } = olderHome();
  // A late migration makes a table of this name.
  runSql(home, "CREATE TABLE applies (id)");
  const before = contentsOf(home);
  expect(await toolward("serve")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already exists"),
  });
  expect(contentsOf(home)).toEqual(before);

  runSql(home, "DROP TABLE applies");
  await startDaemon({ home });
  expect(readdirSync(join(home, "backups"))).toEqual(["format-1"]);
});

test("the backup is named once, also if the start that made it has failed afterwards", async () => {
  const { folder, home, toolward } = olderHome();
  expect(await toolward("serve", "--tools", join(folder, "missing"))).toMatchObject({ code: 1 });
  expect(contentsOf(home).format).toBeGreaterThan(1);
  const isNamed = [];
  for (let starts = 0; starts < 2; starts++) {
    isNamed.push((await toolward("start")).stderr.includes(join(home, "backups/format-1")));
    await toolward("stop");
  }
  expect(isNamed).toEqual([true, false]);
});

test("a command that starts the daemon by the way names the backup too", async () => {
  const { home } = olderHome();
  const options = { cwd: scratch(), env: { ...process.env, TOOLWARD_HOME: home } };
  const { stderr } = await runCli(["wrap", "--", "true"], options);
  await runCli(["stop"], options);
  expect(stderr).toContain(join(home, "backups/format-1"));
});

test("what has no contents in a tools folder is left out of the backup", async () => {
  const { home } = olderHome();
  const tools = readdirSync(join(home, "tools"));
  symlinkSync("user@machine.1234", join(home, "tools/.#index.ts"));
  symlinkSync(".loop", join(home, "tools/.loop"));
  execFileSync("mkfifo", [join(home, "tools/.pipe")]);
  await startDaemon({ home });
  expect(readdirSync(join(home, "backups/format-1/tools"))).toEqual(tools);
});

/** A backup and a new database have a rollback journal, until the first start changes that in a transaction. */
const DIE_IN_TRANSACTION = `
  const db = new (require("better-sqlite3"))(process.argv[1]);
  db.exec("PRAGMA cache_size = 1; BEGIN; CREATE TABLE unfinished AS SELECT zeroblob(1000000)");
  process.kill(process.pid, "SIGKILL");`;

test.each([
  ["a new home", () => scratch()],
  ["a restored backup", () => olderHome().home],
])("a crash in the first start on %s does not stop the next", async (_, makeHome) => {
  const home = makeHome();
  spawnSync(process.execPath, ["-e", DIE_IN_TRANSACTION, join(home, "toolward.db")], { cwd: ROOT });
  expect(existsSync(join(home, "toolward.db-journal"))).toBe(true);
  const daemon = await startDaemon({ home });
  expect(await daemon.call("audit.verify")).toMatchObject({ ok: true });
});
