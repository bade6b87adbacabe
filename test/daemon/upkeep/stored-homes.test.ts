// Homes stored by released versions must open with all their data. fixtures/store-home.ts makes them.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { takeWriterLock } from "../../../runtime/store/engine/database.ts";
import { HOMES, PLACE } from "../../fixtures/store-home.ts";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";
import { runCli, scratch } from "../../support/system.ts";

test.each(readdirSync(HOMES))(
  "the home in %s gives the answers that it gave, and work goes on",
  async (name) => {
    const disk = await smallDisk(PLACE);
    execFileSync("tar", ["-xpz", "--no-same-owner"], {
      cwd: disk.outside,
      input: readFileSync(join(HOMES, name)),
    });
    const read = (path) => readFileSync(join(disk.outside, path), "utf8");
    const { head, answers, token, plan, applied, parked, unknown, resent, pruned } = JSON.parse(
      read("record.json"),
    );
    const daemon = await startDaemon(disk);

    expect(answers.length).toBeGreaterThan(30);
    // A later version may add fields.
    for (const { method, params, answer } of answers)
      expect(await daemon.call(method, params), `${method} ${JSON.stringify(params)}`).toMatchObject(answer);
    const { changes } = await daemon.call("activity.report", { since: "2000-01-01T00:00:00Z" });
    expect(changes).toMatchObject([
      { id: applied, applies: [{ files: 1 }], files: [{ path: "applied.txt" }] },
    ]);
    const verified = await daemon.cli(["audit", "verify", "--head", head.hash, "--json"]);
    expect(verified.json).toMatchObject({ ok: true, pruned: { through: expect.any(Number) } });

    const agent = await daemon.connect(token);
    expect(await agent.call("job.submit", { plan, ...resent })).toMatchObject({
      id: pruned,
      state: "succeeded",
    });
    const forbidden = await agent.call("job.submit", { plan, tool: "mail", input: { all: true } });
    await expectRefused(daemon, forbidden, "tool_denied");
    await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
    // The daemon asks for approval again if the tool's bundle, and so its version, has changed.
    for (const { id, rules } of (await daemon.call("approval.list")).approvals) {
      expect(rules).toContain("approval.covers");
      await daemon.call("approval.decide", { id, decision: "approve" });
    }
    expect(await agent.call("job.get", { id: parked.id, wait_ms: 30_000 })).toMatchObject({
      state: "succeeded",
      output: { text: "may I?" },
    });
    await daemon.call("unknown_job.resolve", { id: unknown, verdict: "no_effect" });

    const { rows } = await daemon.call("plan.story", { id: plan, show: "changes" });
    expect(rows.map(({ checkpoint }) => checkpoint)).toEqual(["rev_0", "rev_1", undefined]);
    const { checkpoints } = await agent.call("plan.checkpoints", { id: plan });
    await agent.call("plan.rollback", { id: plan, checkpoint: checkpoints[1].id });
    await daemon.call("plan.apply", { id: plan });
    await daemon.call("plan.undo", { id: applied });
    expect([read("workspace/staged.txt"), read("workspace/applied.txt")]).toEqual(["first\n", "old\n"]);
  },
);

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
  const folder = scratch();
  execFileSync("tar", ["-xzf", join(HOMES, "0.1.0.tar.gz"), "--no-same-owner", "home"], { cwd: folder });
  const home = join(folder, "home");
  const toolward = (...args) => runCli(args, { env: { ...process.env, TOOLWARD_HOME: home } });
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
