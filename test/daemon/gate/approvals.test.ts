// P3: an approval covers one stored call, once, across restarts.
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { runsOf, times } from "../../support/jobs.ts";
import { tool } from "../../support/tools.ts";

const PAY = tool({ effect: "external", requires_approval: true, cost: 1 });

async function setUp({ config = undefined, ...options } = {}) {
  const daemon = await startDaemon({ tools: { pay: PAY }, config });
  const decide = (job, decision = "approve", reason = undefined) =>
    daemon.call("approval.decide", { id: job.approval, decision, reason });
  return { daemon, decide, agent: await daemon.agent(options) };
}

test("an approval runs the stored call once, and covers no other", async () => {
  const { daemon, agent, decide } = await setUp({ profile: "supervised" });
  const job = await agent.submit("pay", { amount: 5 }, { idempotency_key: "bill" });
  expect(job).toMatchObject({ state: "awaiting_approval", attempts: 0 });
  const rules = ["tool.requires_approval", "thresholds.start_execute", "thresholds.external_call"];
  expect((await agent.call("approval.list")).approvals).toMatchObject([
    { id: job.approval, job: job.id, tool: "pay", input: { amount: 5 }, rules, reasons: { length: 3 } },
  ]);
  await expect(agent.submit("pay", { amount: 500 }, { idempotency_key: "bill" })).rejects.toMatchObject({
    kind: "conflict",
  });
  await expect(
    agent.call("approval.decide", { id: job.approval, decision: "approve" }),
  ).rejects.toMatchObject({
    kind: "forbidden",
  });
  expect(await runsOf(daemon, job)).toBe(0);

  const verdicts = await times(10, () =>
    decide(job).then(
      ({ state }) => state,
      ({ kind }) => kind,
    ),
  );
  expect(verdicts).toEqual(["approved", ...Array(9).fill("conflict")]);
  expect(await agent.ended(job)).toMatchObject({ state: "succeeded", output: { amount: 5 }, attempts: 1 });
  expect(await runsOf(daemon, job)).toBe(1);

  const again = await agent.submit("pay", { amount: 5 });
  expect(again.state).toBe("awaiting_approval");
  expect(again.approval).not.toBe(job.approval);

  const ids = [again.approval, job.approval];
  await expect(daemon.call("approval.decide_many", { ids, decision: "approve" })).rejects.toMatchObject({
    kind: "conflict",
  });
  expect((await agent.call("job.get", { id: again.id })).state).toBe("awaiting_approval");
});

test("an approval overrides no refusal: the checks run again after it", async () => {
  const { daemon, agent, decide } = await setUp({ max_cost: 2 });
  const jobs = await times(3, (n) => agent.submit("pay", { n }));
  await daemon.call("approval.decide_many", { ids: jobs.map((job) => job.approval), decision: "approve" });
  const [first, second, third] = await Promise.all(jobs.map(agent.ended));
  expect([first.state, second.state]).toEqual(["succeeded", "succeeded"]);
  await expectRefused(daemon, third, "budget_exceeded");
  await expectRefused(daemon, await agent.submit("pay"), "budget_exceeded");

  const leaving = await daemon.agent();
  const orphan = await leaving.submit("pay");
  await leaving.call("plan.close", { id: leaving.plan.id });
  await expect(decide(orphan)).rejects.toThrow("withdrawn");
  expect(await runsOf(daemon, orphan)).toBe(0);
});

test("a tool that changes before its approved call starts is asked about again", async () => {
  const { daemon, agent, decide } = await setUp();
  const [parked, queued] = await times(2, (n) => agent.submit("pay", { n }));
  await daemon.call("daemon.pause");
  await decide(queued);
  daemon.writeTool("pay", { ...PAY, code: PAY.code.replace("return input", 'return "changed"') });
  await until(async () => (await daemon.events({ type: "tool.loaded" })).length > 0);
  await daemon.call("daemon.resume");
  await decide(parked);

  for (const job of [parked, queued]) {
    const asked = await agent.call("job.get", { id: job.id });
    expect(asked).toMatchObject({ state: "awaiting_approval", attempts: 0 });
    expect((await agent.call("approval.get", { id: asked.approval })).rules).toContain("approval.covers");
    await expect(decide(job)).rejects.toMatchObject({ kind: "conflict" });
    await decide(asked);
    expect(await agent.ended(job)).toMatchObject({ output: "changed", attempts: 1, cost: 1 });
  }
});

test("a denial gives its reason; a wait that ends, a disconnect and a crash decide nothing", async () => {
  const { daemon, agent, decide } = await setUp();
  const [refused, wanted] = await times(2, (n) => agent.submit("pay", { n }));
  await agent.call("job.get", { id: wanted.id, wait_ms: 20 });
  const waiting = agent.ended(wanted);
  agent.client.close();
  await expect(waiting).rejects.toMatchObject({ kind: "closed" });
  await daemon.crashAndRestart();
  const pending = { state: "pending", expires_at: null };
  expect((await daemon.call("approval.list")).approvals).toMatchObject([pending, pending]);

  await decide(refused, "deny", "too dear");
  await decide(wanted);
  const back = await daemon.connect(agent.session.token);
  const denied = await back.call("job.get", { id: refused.id });
  await expectRefused(daemon, denied, "approval_denied");
  expect(denied.error.message).toContain("too dear");
  expect((await back.call("job.get", { id: wanted.id, wait_ms: 30_000 })).output).toEqual({ n: 1 });

  await daemon.crashAndRestart();
  for (const job of [refused, wanted]) await expect(decide(job)).rejects.toMatchObject({ kind: "conflict" });
  expect(await runsOf(daemon, wanted)).toBe(1);
});

test("an approval that expires is not recorded as denied, and cannot be given late", async () => {
  const { daemon, agent, decide } = await setUp({ config: { approval_timeout_s: 0.2 } });
  const job = await agent.submit("pay");
  await expectRefused(daemon, await agent.ended(job), "approval_expired");
  await expect(decide(job)).rejects.toThrow("expired");
  const types = (await daemon.events({ job: job.id })).map(({ type }) => type);
  expect(types).toEqual(["approval.requested", "approval.expired", "job.denied"]);
});
