// Homes stored by released versions must open with all their data. fixtures/store-home.ts makes them.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HOMES, PLACE } from "../../fixtures/store-home.ts";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";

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
    expect(changes.find(({ id }) => id === applied)).toMatchObject({
      applies: [{ files: 1 }],
      files: [{ path: "applied.txt" }],
    });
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
