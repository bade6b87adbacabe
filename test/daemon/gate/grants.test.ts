// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { anotherPlan, grantsOf, remember } from "../../support/grants.ts";
import { eventsOfType, runsOf, times } from "../../support/jobs.ts";
import { errorOf, fateOf, fatesOf, startWith } from "../../support/policy.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();

const TOOLS = ["read", "write", "send", "paid", "guarded", "flaky"];
const start = (options = {}) => startWith(TOOLS, options);

test("a grant holds for its tool in its plan, session or project, and nowhere else", async () => {
  const daemon = await start();
  for (const [scope, expected] of Object.entries({
    plan: ["ran", "asked", "asked", "asked", "asked", "asked"],
    session: ["ran", "ran", "asked", "asked", "asked", "asked"],
    project: ["ran", "ran", "ran", "asked", "asked", "asked"],
  })) {
    const [workspace, link] = [scratch(), join(scratch(), "link")];
    mkdirSync(join(workspace, "sub"));
    symlinkSync(workspace, link);
    const agentIn = (workspace) => daemon.agent({ profile: "review", workspace });
    const agent = await agentIn(workspace);
    const job = await agent.submit("send");
    const { grant } = await remember(daemon, job.approval, scope);
    expect((await agent.ended(job)).state).toBe("succeeded");

    const others = await Promise.all([link, join(workspace, "sub"), scratch(), undefined].map(agentIn));
    const fates = [];
    for (const caller of [agent, await anotherPlan(agent), ...others])
      fates.push(...(await fatesOf(daemon, caller, [["send", { to: "anyone" }]])));
    expect(fates, scope).toEqual(expected);
    expect(await fatesOf(daemon, agent, ["write"])).toEqual(["asked"]);
    expect(await grantsOf(daemon, agent)).toMatchObject([
      { id: grant, kind: "tool", name: "send", scope, workspace, approval: job.approval, outdated: false },
    ]);
    expect((await errorOf(agent.call("grant.list"))).kind).toBe("forbidden");
  }
});

test("a grant answers thresholds alone, lifts no refusal, and is named where it decides", async () => {
  const daemon = await start();
  const workspace = scratch();
  const first = await daemon.agent({ profile: "review", workspace });
  const { grant } = await remember(daemon, (await first.submit("send")).approval, "project");

  const explain = ({ plan }) => daemon.call("policy.explain", { plan: plan.id, tool: "send" });
  for (const [fields, fate, rule, guardrails] of [
    [{}, "ran", "grant"],
    [{ extends: "supervised" }, "ran", "grant"],
    [{ extends: "auto" }, "ran", "thresholds.external_call"],
    [{ safety: { require_human_approval: true } }, "asked", "safety.require_human_approval"],
    [{ guards: { require_approval_for_writes: true } }, "asked", "guards.require_approval_for_writes"],
    [{ guards: { rules: [{ tool: "send", then: "ask" }] } }, "asked", "guards.rules[0]"],
    [{}, "asked", "guardrails.required_confirmations", { required_confirmations: ["send"] }],
    [{ guards: { rules: [{ tool: "send", then: "deny" }] } }, "tool_denied", "guards.rules[0]"],
    [{ guards: { tool_denylist: ["send"] } }, "tool_denied", "guards.tool_denylist"],
    [{}, "step_limit", "guardrails.max_steps", { max_steps: 0 }],
    [{ unattended: true }, "approval_unavailable", "thresholds.external_call"],
  ]) {
    const agent = await daemon.agent({ profile: { extends: "review", ...fields }, workspace, guardrails });
    const named = rule === "grant" ? grant : undefined;
    const explained = await explain(agent);
    expect([explained.rules, explained.grant]).toEqual([[rule], named]);
    const job = await agent.submit("send");
    expect(await fateOf(daemon, job)).toBe(fate);
    const decision = (await daemon.events({ job: job.id })).find(({ guard_name }) => guard_name);
    expect([decision.guard_name, decision.context.grant]).toEqual([rule, named]);
    if (named) expect(decision.reason).toBe(explained.reasons[0]);

    // A replay knows of the grant, also where the call did not need it.
    const { differences } = await daemon.call("policy.replay", { profile: "review", plan: agent.plan.id });
    const differs = fate !== "ran" && !guardrails;
    expect(differences.map(({ would_be }) => would_be.rules)).toEqual(differs ? [["grant"]] : []);
  }
});

test("what cannot be remembered is refused, and nothing is decided", async () => {
  const daemon = await start();
  const workspace = scratch();
  const rules = [{ tool: "paid", then: "ask" }];
  const agent = await daemon.agent({ profile: { extends: "review", guards: { rules } }, workspace });
  const homeless = await daemon.agent({ profile: "review" });
  const writer = await daemon.agent({ profile: "trusted", workspace });
  await writer.submit("fs.write", { path: "a.txt", content: "a" });
  const [{ id: checkpoint }] = (await writer.call("plan.checkpoints", { id: writer.plan.id })).checkpoints;

  const plain = (await agent.submit("send")).approval;
  for (const [{ approval: id }, can_remember, why] of [
    [await agent.submit("guarded"), [], "tool.requires_approval asks about it"],
    [await agent.submit("paid"), [], "guards.rules[0] asks about it"],
    [await writer.call("plan.apply", { id: writer.plan.id }), [], "each apply is decided by itself"],
    [await writer.call("plan.rollback", { id: writer.plan.id, checkpoint }), [], "each rollback"],
    [await homeless.submit("send"), ["plan", "session"], "its session has no workspace"],
  ]) {
    const verdict = { ids: [plain, id], decision: "approve", remember: "project" };
    const error = await errorOf(daemon.call("approval.decide_many", verdict));
    expect(error).toMatchObject({ kind: "invalid_params", message: expect.stringContaining(why) });
    expect(await daemon.call("approval.get", { id })).toMatchObject({ state: "pending", can_remember });
  }
  const denial = daemon.call("approval.decide", { id: plain, decision: "deny", remember: "plan" });
  expect((await errorOf(denial)).message).toContain("a denial cannot be remembered");
  expect(await daemon.call("approval.get", { id: plain })).toMatchObject({
    state: "pending",
    can_remember: ["plan", "session", "project"],
  });
  expect(await daemon.events({ type: "grant.created" })).toEqual([]);
});

test("a new grant answers the calls that wait for the same, in their order, and no others", async () => {
  const daemon = await start();
  const rules = [{ tool: "write", when: "has(input.risky)", then: "ask" }];
  const agent = await daemon.agent({ profile: { extends: "review", guards: { rules } } });
  const stranger = await daemon.agent({ profile: "review" });
  const same = [];
  for (const caller of [agent, agent, await anotherPlan(agent)])
    same.push(await caller.submit("write", { path: "a.txt" }));
  const others = [
    await agent.submit("write", { risky: 1 }),
    await agent.submit("send"),
    await stranger.submit("write"),
  ];

  const preview = (remember) => daemon.call("grant.preview", { ids: [same[1].approval], remember, limit: 1 });
  expect(await preview("plan")).toMatchObject({ count: 1 });
  expect(await preview("session")).toMatchObject({
    count: 2,
    approvals: [{ id: same[0].approval, subject: "a.txt" }],
  });
  const { grant, also_answered } = await remember(daemon, same[1].approval, "session");
  expect(also_answered).toEqual([same[0].approval, same[2].approval]);
  for (const job of same) expect((await agent.ended(job)).state).toBe("succeeded");
  const admitted = await daemon.events({ plan: agent.plan.id, type: "job.admitted" });
  expect(admitted.map(({ job, guard_name, context }) => [job, guard_name, context.grant])).toEqual([
    [same[0].id, "grant", grant],
    [same[1].id, "approval", undefined],
  ]);
  expect(await daemon.events({ job: same[0].id, type: "approval.withdrawn" })).toMatchObject([
    { context: { grant } },
  ]);
  for (const { id } of others)
    expect(await fateOf(daemon, await daemon.call("job.get", { id }))).toBe("asked");
});

test("a revoked grant asks again at once, also for a queued call and a retry", async () => {
  const daemon = await start();
  const first = await daemon.agent({ profile: "supervised", workspace: scratch() });
  const { grant } = await remember(daemon, (await first.submit("write")).approval, "session");
  const agent = await anotherPlan(first);
  // The grant opens the plan neither to another tool, nor to its own once it is revoked.
  const other = ["fs.write", { path: "a.txt", content: "a" }];
  expect(await fatesOf(daemon, agent, ["write", other])).toEqual(["ran", "asked"]);
  await daemon.call("plan.pause", { id: agent.plan.id });
  const queued = await agent.submit("write", {}, { wait_ms: 0 });
  expect(queued.state).toBe("queued");
  expect(await daemon.call("grant.revoke", { id: grant })).toMatchObject({ id: grant, name: "write" });
  await daemon.call("plan.resume", { id: agent.plan.id });
  const stateOf = async ({ id }) => (await daemon.call("job.get", { id })).state;
  await until(async () => (await stateOf(queued)) !== "queued");
  expect([await stateOf(queued), await runsOf(daemon, queued)]).toEqual(["awaiting_approval", 0]);
  expect((await errorOf(daemon.call("grant.revoke", { id: grant }))).kind).toBe("not_found");

  const retrier = await daemon.agent({
    profile: { extends: "manual", safety: { max_retries_per_step: 100 } },
  });
  const ofFlaky = await remember(daemon, (await retrier.submit("flaky")).approval, "plan");
  const retried = await retrier.submit("flaky", { fail: 100, retryable: true }, { wait_ms: 0 });
  await until(() => runsOf(daemon, retried));
  await daemon.call("grant.revoke", { id: ofFlaky.grant });
  await until(async () => (await stateOf(retried)) === "awaiting_approval");
  const events = await eventsOfType(daemon, ["grant.revoked", "job.admitted"], { plan: retrier.plan.id });
  expect(events.at(-1)).toMatchObject({ type: "grant.revoked", context: { grant: ofFlaky.grant } });
});

test("a grant ends with its plan or session, and a project's outlasts both", async () => {
  const daemon = await start();
  const agent = await daemon.agent({ profile: "manual", workspace: scratch() });
  for (const [name, scope] of Object.entries({ read: "plan", write: "session", send: "project" }))
    await remember(daemon, (await agent.submit(name)).approval, scope);
  const left = async () => (await grantsOf(daemon, agent)).map(({ scope }) => scope);
  await agent.call("plan.close", { id: agent.plan.id });
  expect(await left()).toEqual(["project", "session"]);
  await daemon.call("session.revoke", { id: agent.session.id });
  expect(await left()).toEqual(["project"]);
  expect(await daemon.events({ type: "grant.ended" })).toMatchObject([
    { reason: "The plan was closed.", context: { name: "read" } },
    { reason: "The session was revoked.", context: { name: "write" } },
  ]);

  // Nobody revokes the session of a `toolward run` that was left waiting. It ends with its plan.
  const run = await daemon.cli(["run", "read", "--profile", "manual", "--no-wait", "--json"]);
  const { approval, plan } = JSON.parse(run.stdout);
  const { grant } = await remember(daemon, approval, "session");
  await daemon.call("plan.close", { id: plan });
  expect((await daemon.call("grant.list")).grants.map(({ id }) => id)).not.toContain(grant);
});

test("a grant outlasts a crash and a prune, and a changed tool is asked about again", async () => {
  const daemon = await start({ fresh: true });
  const workspace = scratch();
  const newAgent = () => daemon.agent({ profile: "review", workspace });
  const first = await newAgent();
  const job = await first.submit("send");
  await first.submit("send", { to: "ada" });
  const approved = await daemon.cli(["approve", job.approval, "--remember", "project"]);
  expect(approved.stdout).toMatch(/also let through by the grant.*to: ada/);
  const [grant] = /grt_\w+/.exec(approved.stdout);
  await daemon.call("session.revoke", { id: first.session.id });
  expect((await daemon.call("audit.prune", { before: new Date().toISOString() })).approvals).toBe(2);
  await daemon.crashAndRestart();
  const agent = await newAgent();
  expect(await fatesOf(daemon, agent, ["send"])).toEqual(["ran"]);

  async function changeTool(description) {
    daemon.writeTool("send", tool({ effect: "external", description }));
    await until(async () =>
      (await agent.call("tool.list")).tools.some((it) => it.description === description),
    );
  }
  await changeTool("Second.");
  const stale = await agent.submit("send");
  expect(await fateOf(daemon, stale)).toBe("asked");
  expect((await daemon.cli(["grant", "list"])).stdout).toMatch(
    new RegExp(`${grant} .* send \\(changed since, so it asks again\\) +project ${workspace}`),
  );
  await changeTool("Third.");
  expect((await errorOf(remember(daemon, stale.approval, "project"))).message).toContain("send has changed");

  const renewed = await remember(daemon, (await agent.submit("send")).approval, "project");
  expect(await daemon.call("grant.list")).toMatchObject({ grants: [{ id: renewed.grant, outdated: false }] });
  expect((await daemon.cli(["grant", "revoke", renewed.grant])).stdout).toContain(
    "Revoked the grant of send",
  );
  await daemon.crashAndRestart();
  expect(await fatesOf(daemon, await newAgent(), ["send"])).toEqual(["asked"]);
});

test("grants are bounded in number", async () => {
  const daemon = await start({ fresh: true });
  const agent = await daemon.agent({ profile: "manual" });
  // Paused, so that none of the approved calls is run.
  await daemon.call("daemon.pause");
  const [last, ...ids] = await times(
    LIMITS.operator_grants + 1,
    async () => (await (await anotherPlan(agent)).submit("read")).approval,
  );
  await daemon.call("approval.decide_many", { ids, decision: "approve", remember: "plan" });
  expect(await errorOf(remember(daemon, last, "plan"))).toMatchObject({ kind: "limit_exceeded" });
  const { grants, next_cursor } = await daemon.call("grant.list");
  expect([grants.length, next_cursor]).toEqual([LIMITS.operator_grants, undefined]);
  await daemon.call("grant.revoke", { id: grants[0].id });
  expect((await remember(daemon, last, "plan")).state).toBe("approved");
});
