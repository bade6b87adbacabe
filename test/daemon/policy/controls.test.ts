// The operator's controls, through the CLI.
import { expect, test } from "vitest";
import { expectRefused } from "../../support/daemon.ts";
import { fatesOf, startWith } from "../../support/policy.ts";

test("a higher cap lets a refused agent go on, and --max-cost takes dollars as people write them", async () => {
  const daemon = await startWith(["paid"]);
  const agent = await daemon.agent({ max_cost: 0 });
  const update = (text) => daemon.cli(["session", "update", agent.session.id, "--max-cost", text, "--json"]);
  expect((await update("0.50")).json.max_cost).toBe(0.5);
  for (const text of ["5,00", "-1", "Infinity"]) {
    expect(await update(text)).toMatchObject({ code: 2, stderr: expect.stringContaining(`'${text}'`) });
  }
  expect(await fatesOf(daemon, agent, ["paid"])).toEqual(["budget_exceeded"]);
  expect((await update("$5")).json.max_cost).toBe(5);
  expect(await fatesOf(daemon, agent, ["paid"])).toEqual(["ran"]);
  expect((await update("1")).json.max_cost).toBe(1);
  expect(await fatesOf(daemon, agent, ["paid"])).toEqual(["budget_exceeded"]);
});

test("a pause holds back one plan or everything, approved calls too, until it is resumed", async () => {
  const daemon = await startWith(["read", "guarded"]);
  const [agent, other] = [await daemon.agent(), await daemon.agent()];
  for (const [command, othersFate] of [
    [(verb) => ["plan", verb, agent.plan.id], "succeeded"],
    [(verb) => [verb], "queued"],
  ]) {
    const parked = await agent.submit("guarded");
    await daemon.cli(command("pause"));
    await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
    const waiting = await agent.submit("read", {}, { wait_ms: 0 });
    const wait_ms = othersFate === "queued" ? 100 : undefined;
    expect((await other.submit("read", {}, { wait_ms })).state).toBe(othersFate);
    for (const { id } of [parked, waiting]) {
      expect(await agent.call("job.get", { id, wait_ms: 100 })).toMatchObject({
        state: "queued",
        attempts: 0,
      });
    }
    await daemon.cli(command("resume"));
    for (const job of [parked, waiting]) expect((await agent.ended(job)).state).toBe("succeeded");
  }
});

test("cancelling a plan and revoking a session end their jobs and approvals", async () => {
  const daemon = await startWith(["read", "guarded"]);
  const [cancelled, revoked] = [await daemon.agent(), await daemon.agent()];
  for (const [agent, command] of [
    [cancelled, ["plan", "cancel", cancelled.plan.id]],
    [revoked, ["session", "revoke", revoked.session.id]],
  ]) {
    const jobs = [
      await agent.submit("guarded"),
      await agent.submit("read", { sleep_ms: 25_000 }, { wait_ms: 0 }),
    ];
    expect(await daemon.cli(command)).toMatchObject({ code: 0 });
    for (const { id } of jobs) expect((await daemon.call("job.get", { id })).state).toBe("cancelled");
    expect((await daemon.call("approval.list")).approvals).toEqual([]);
  }
  await expectRefused(daemon, await cancelled.submit("read"), "plan_closed");
  await expect(daemon.connect(revoked.session.token)).rejects.toMatchObject({ kind: "unauthorized" });
});

test("approvals are decided in a batch: all of it or none, and only within its scope", async () => {
  const daemon = await startWith(["guarded"]);
  const [agent, other] = [await daemon.agent(), await daemon.agent()];
  const park = (who) => Promise.all([1, 2].map((n) => who.submit("guarded", { n })));
  const [ours, theirs] = [await park(agent), await park(other)];
  await daemon.cli(["approve", "--all", "--plan", agent.plan.id]);
  for (const job of ours) expect((await agent.ended(job)).state).toBe("succeeded");

  const ids = theirs.map(({ approval }) => approval);
  expect(await daemon.cli(["approve", ...ids, ours[0].approval])).toMatchObject({ code: 1 });
  await daemon.cli(["deny", ...ids, "--reason", "not today"]);
  for (const job of theirs) {
    const denied = await other.ended(job);
    await expectRefused(daemon, denied, "approval_denied");
    expect(denied.error.message).toContain("not today");
  }
});

test("cost is reported by session, plan, tool and day", async () => {
  const daemon = await startWith(["paid"]);
  const [big, small] = [await daemon.agent(), await daemon.agent()];
  await big.submit("paid");
  await big.call("cost.record", { plan: big.plan.id, amount: 2, label: "model" });
  await small.submit("paid", { usd: 0.25 });
  const report = async (by) => {
    const { rows, total } = (await daemon.cli(["cost", "--by", by, "--json"])).json;
    expect(total).toBe(3.25);
    return Object.fromEntries(rows.map(({ key, spent }) => [key, spent]));
  };
  expect(await report("session")).toEqual({ [big.session.id]: 3, [small.session.id]: 0.25 });
  expect(await report("plan")).toEqual({ [big.plan.id]: 3, [small.plan.id]: 0.25 });
  expect(await report("tool")).toEqual({ paid: 1.25, "recorded:model": 2 });
  expect(Object.keys(await report("day"))[0]).toMatch(/^\d{4}-\d\d-\d\d$/);
});
