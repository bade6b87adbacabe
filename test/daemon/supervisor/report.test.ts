import { marked } from "marked";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { startNight } from "../../support/night.ts";
import { tool } from "../../support/tools.ts";

const since = "2000-01-01T00:00:00Z";

test("the report agrees with the books, and says what was done, changed and refused and what waits", async () => {
  const { daemon, coder, research, support, lost } = await startNight();
  const { json: report } = await daemon.cli(["report", "--since", "12h", "--json"]);
  const { jobs, spend } = await daemon.call("status");
  expect(jobs).toMatchObject(report.jobs);
  expect(report).toMatchObject({
    spent: spend.total,
    plan_count: 3,
    refusals: [
      { rule: "guards.tool_denylist", count: 2, tool: "db.drop" },
      { rule: "session.max_cost", count: 1 },
    ],
    warnings: [{ type: "budget.warning", plan: research.plan.id }],
    waiting: { approval_count: 3, unknown_jobs: [{ id: lost.id }], unapplied_plans: [{ id: coder.id }] },
  });
  for (const { id, spent } of report.plans) expect(spent).toBe((await daemon.call("plan.get", { id })).spent);

  await coder.apply();
  await support.submit("`\n# Forged [link](http://localhost) <img src=x>\u202e");
  const { stdout } = await daemon.cli(["report"]);
  expect(stdout).toMatch(
    /`checkout-fix`: 2 files were applied .*\n {2}- modified `src\/cart.ts`\n {2}- added `test\/cart.test.ts`/,
  );
  expect(stdout).toContain("`market-research` called `mail.send`, which may or may not have taken effect");
  const withoutCommands = stdout.replaceAll(/^ {2}- Run .*/gm, "").split("## Spend")[0];
  expect(withoutCommands).not.toMatch(/(ses|pln|job|apr)_/);
  expect(stdout).toContain("Forged");
  expect(marked.parse(stdout)).not.toMatch(/<a |<img|<h1>Forged|\u202e/);

  const later = await daemon.call("activity.report", { since: new Date(Date.now() + 120_000).toISOString() });
  expect(later).toMatchObject({ spent: 0, plans: [], refusals: [], waiting: { approval_count: 2 } });
  for (const bad of ["12", "yesterday", "2020-02-30", "2999-01-01"])
    expect((await daemon.cli(["report", "--since", bad])).stderr).toMatch(/Give a span|future/);

  const verdict = { id: lost.id, verdict: "no_effect" };
  await expect(research.call("unknown_job.resolve", verdict)).rejects.toThrow(/Only the operator/);
  const [, resolve] = /`toolward (job resolve \S+ no_effect)`/.exec(stdout);
  expect((await daemon.cli(resolve.split(" "))).stdout).toContain(`${lost.id}: no_effect`);
  await daemon.crashAndRestart();
  await expect(daemon.call("unknown_job.resolve", verdict)).rejects.toThrow(/has had its verdict/);
  expect(await daemon.call("unknown_job.list")).toEqual({ jobs: [], total: 0 });
});

test("sums count each event once, whoever asks at the same time, and a search pages through the whole log", async () => {
  const daemon = await startDaemon({ tools: { echo: tool({ cost: 0.000007 }) } });
  const agent = await daemon.agent();
  await agent.submit("needle");
  for (const calls of [1500, 3000]) {
    await Promise.all(Array.from({ length: 1500 }, () => agent.submit("echo")));
    const asked = await Promise.all([1, 2, 3].map(() => daemon.call("activity.get", { since })));
    for (const { jobs, spent, series } of asked) {
      expect({ jobs: jobs.succeeded, spent }).toEqual({ jobs: calls, spent: (calls * 7) / 1e6 });
      expect(series.reduce((sum, step) => sum + step.jobs, 0)).toBe(calls + 1);
      expect(series.length).toBeLessThan(100);
    }
    await daemon.crashAndRestart();
  }

  const found = [];
  let cursor: number | undefined;
  do {
    const page = await daemon.call("audit.search", {
      type: "job.succ",
      text: "ECHO job_",
      limit: 700,
      cursor,
    });
    found.push(...page.events);
    cursor = page.next_cursor;
  } while (cursor);
  expect(found.reverse()).toEqual(await daemon.events({ type: "job.succeeded" }));
  expect((await daemon.call("audit.search", { text: "needle" })).events).toMatchObject([
    { type: "job.denied" },
  ]);
});

test("`find` takes a number, a session's name or a tool's name for just that, and `text` is still only words", async () => {
  const daemon = await startDaemon({ tools: { mail: tool(), "mail.all": tool() } });
  const [ada, helper] = [await daemon.agent({ name: "ada" }), await daemon.agent({ name: "ada 2" })];
  for (const agent of [ada, helper]) for (const name of ["mail", "mail.all"]) await agent.submit(name);
  const log = (await daemon.events()).reverse();
  const [isAdas, isMail] = [
    ({ session }) => session === ada.session.id,
    ({ context }) => context.tool === "mail",
  ];
  for (const [query, isWanted] of [
    [{ find: " ADA " }, isAdas],
    [{ find: "ada 2" }, ({ session }) => session === helper.session.id],
    [{ find: "succeeded ada 2 mail" }, (it) => !isAdas(it) && isMail(it) && it.type === "job.succeeded"],
    [{ find: "mail" }, isMail],
    [{ find: "mail ada succeeded" }, (it) => isAdas(it) && isMail(it) && it.type === "job.succeeded"],
    [{ find: "3" }, ({ seq }) => seq === 3],
    [{ find: "#3" }, ({ seq }) => seq === 3],
    [{ find: "999999" }, () => false],
    [{ find: '"mail"' }, ({ context }) => context.tool?.startsWith("mail")],
    [{ text: "mail" }, ({ context }) => context.tool?.startsWith("mail")],
    [{ after: 4, without: ["job.", "tool."] }, ({ seq, type }) => seq > 4 && !/^(job|tool)\./.test(type)],
  ]) {
    const { events, next_cursor } = await daemon.call("audit.search", query);
    expect({ events, next_cursor }, JSON.stringify(query)).toEqual({ events: log.filter(isWanted) });
  }
  const { stdout } = await daemon.cli(["audit", "search", "ada", "mail", "--limit", "1"]);
  expect(stdout).toMatch(/^ +\d+ .* mail finished\.\n.*--cursor \d+/);
});
