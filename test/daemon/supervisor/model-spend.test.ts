import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { ODD_MODEL, startAfterModelUse } from "../../support/model-night.ts";
import { tool } from "../../support/tools.ts";

test("cost, the report and the metrics show tokens and dollars by model, and an agent sees only its own", async () => {
  const { daemon, plan } = await startAfterModelUse();
  const none = { input: 0, output: 0, cache_read: 0, cache_write: 0 };
  const tokens = { input: 200, output: 400, cache_read: 10_000, cache_write: 400 };
  expect(await daemon.call("cost.report", { by: "model", plan: plan.id })).toEqual({
    rows: [
      { key: ODD_MODEL, charges: 1, spent: 0.01 },
      { key: "plain", charges: 2, spent: 0.006 },
    ],
    total: plan.spent,
    models: [
      { model: ODD_MODEL, requests: 1, unmetered: 1, tokens: none, spent: 0.01 },
      { model: "plain", requests: 2, unmetered: 0, tokens, spent: 0.006 },
    ],
  });
  const nothing = { rows: [], total: 0 };
  expect(await (await daemon.agent()).call("cost.report", { by: "model" })).toEqual(nothing);
  expect(await daemon.call("cost.report", { by: "model", since: "2999-01-01" })).toEqual(nothing);

  const [cost, report] = await Promise.all([daemon.cli(["cost"]), daemon.cli(["report"])]);
  expect(cost.stdout).toMatch(
    /Total: \$0\.016\n.*\nplain +2 +200 +400 +10,000 +400 +\$0\.006\n\n1 request ended without/s,
  );
  expect(report.stdout).toContain(
    "- `plain`: $0.006, 2 requests (tokens: 200 input, 400 output, 10,000 cache read, 400 cache write)",
  );
  expect(report.stdout).toMatch(/- wrapped `.*`: no hooks, so checkpoints were taken by time\n/);
  expect(report.stdout).toMatch(
    /## Warnings\n.*: A reply of a model was charged its whole hold\n {2}- `The reply of/s,
  );

  const headers = { authorization: `Bearer ${daemon.operatorToken}` };
  const metrics = await (await fetch(`http://127.0.0.1:${daemon.port}/metrics`, { headers })).text();
  expect(metrics.split("\n")).toEqual(
    expect.arrayContaining([
      'toolward_model_tokens_total{model="plain",kind="cache_read"} 10000',
      'toolward_model_spent_usd_total{model="plain"} 0.006',
      String.raw`toolward_model_unmetered_requests_total{model="odd\"\\<b>model"} 1`,
    ]),
  );
});

test("toolward cost record charges a plan once for each key, and counts against the cap", async () => {
  const daemon = await startDaemon({ tools: { echo: tool({ cost: 0.5 }) } });
  const { session, plan, submit } = await daemon.agent({ max_cost: 1 });
  const record = (...args) => daemon.cli(["cost", "record", ...args]);

  const refusals = await Promise.all([
    record("1"),
    record("1,5", "--plan", plan.id),
    record("1", "--plan", "pln_none"),
  ]);
  expect(refusals).toMatchObject([
    { code: 1, stderr: expect.stringContaining("--plan ID or --session ID") },
    { code: 2, stderr: expect.stringContaining("comma") },
    { code: 1, stderr: expect.stringContaining("pln_none") },
  ]);

  const keyed = ["$0.60", "--label", "search", "--idempotency-key", "first"];
  expect((await record(...keyed, "--plan", plan.id)).stdout).toContain(`${plan.id} has spent $0.60.`);
  expect(JSON.parse((await record(...keyed, "--session", session.id, "--json")).stdout).spent).toBe(0.6);
  expect((await daemon.call("cost.report", { by: "tool" })).rows).toEqual([
    { key: "recorded:search", charges: 1, spent: 0.6 },
  ]);
  await expectRefused(daemon, await submit("echo"), "budget_exceeded");
});
