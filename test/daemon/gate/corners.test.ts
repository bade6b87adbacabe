// Checks of the gate whose removal no other test would notice.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { fetcher, outputOf, startServer } from "../../support/http.ts";
import { latchAgent, latched, NO_BREAKER, runsOf, times, untilRunning } from "../../support/jobs.ts";
import { approve, fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { breakStore, runSql } from "../../support/wire.ts";

const versionOf = async (daemon, name) =>
  (await daemon.call("tool.list")).tools.find((it) => it.name === name)?.version;

async function replaceTool(daemon, name, spec) {
  const before = await versionOf(daemon, name);
  daemon.writeTool(name, spec);
  await until(async () => ![before, undefined].includes(await versionOf(daemon, name)));
}

test("a call whose admission is not on disk has no effect", async () => {
  const server = await startServer();
  const daemon = await startDaemon({ tools: { get: fetcher({ grants: { network: [server.host] } }) } });
  const get = outputOf(await daemon.agent());
  await get("get", `${server.url}/before`);
  const mend = breakStore(daemon, "NEW.type = 'job.admitted'");
  await expect(get("get", `${server.url}/unrecorded`)).rejects.toMatchObject({ kind: "storage_unavailable" });
  mend();
  await get("get", `${server.url}/after`);
  expect(server.requests.map(({ url }) => url)).toEqual(["/before", "/after"]);
});

test("a call that the policy cannot decide on is refused", async () => {
  const daemon = await startWith(["read"]);
  const { submit } = await daemon.agent();
  runSql(daemon, "ALTER TABLE steps RENAME TO lost");
  const job = await submit("read", {}, { step: "one" }).catch((error) => error);
  runSql(daemon, "ALTER TABLE lost RENAME TO steps");
  await expectRefused(daemon, job, "policy_error");
});

test("the denylist refuses by itself, and beats the allowlist", async () => {
  const daemon = await startWith(["read"]);
  const { submit } = await daemon.agent({
    profile: { guards: { tool_denylist: ["r*"], tool_allowlist: ["read"] } },
  });
  await expectRefused(daemon, await submit("read"), "tool_denied");
});

test("a threshold below 1 asks while confidence is short of it", async () => {
  const daemon = await startWith(["read"]);
  const under = async (read_call) =>
    fatesOf(daemon, await daemon.agent({ profile: { thresholds: { read_call } } }), ["read"]);
  expect([await under(0.9), await under(0.5)]).toEqual([["asked"], ["ran"]]);
});

test("a plan cannot loosen its action's guardrails", async () => {
  const daemon = await startWith(["read"], {
    config: { actions: { short: { guardrails: { max_steps: 1 } } } },
  });
  const agent = await daemon.agent({ action: "short", guardrails: { max_steps: 5 } });
  expect(await fatesOf(daemon, agent, ["read", "read"])).toEqual(["ran", "step_limit"]);
});

test("a tool that has changed is not retried unless it is still idempotent, nor run on an old approval", async () => {
  const daemon = await startWith(["flaky", "guarded"]);
  const { submit, ended } = await daemon.agent({ profile: { safety: { max_retries_per_step: 100 } } });
  const parked = await submit("guarded");
  const job = await submit("flaky", { fail: 100, retryable: true }, { wait_ms: 0 });
  await untilRunning(daemon, job);
  await daemon.call("daemon.pause");
  await replaceTool(daemon, "flaky", { code: "export function execute() {}" });
  await replaceTool(daemon, "guarded", tool());
  await daemon.call("daemon.resume");
  expect((await ended(job)).error?.message).toEqual(expect.stringContaining("no longer idempotent"));

  await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
  const again = await daemon.call("job.get", { id: parked.id });
  expect(again).toMatchObject({ state: "awaiting_approval", attempts: 0 });
  expect(await runsOf(daemon, await approve(daemon, again))).toBe(1);
});

test("a session's open inputs are bounded in bytes", async () => {
  const daemon = await startWith(["read"]);
  const { submit } = await daemon.agent();
  await daemon.call("daemon.pause");
  const text = "x".repeat(LIMITS.input_bytes - 100);
  const next = () => submit("read", { text }, { wait_ms: 0 });
  for (let n = 0; n < LIMITS.open_input_bytes_per_session / LIMITS.input_bytes; n++)
    expect((await next()).state).toBe("queued");
  await expectRefused(daemon, await next(), "queue_full");
});

test("a session's open jobs are bounded in number", async () => {
  const daemon = await startWith(["guarded"]);
  const { submit } = await daemon.agent();
  await times(LIMITS.open_jobs_per_session, () => submit("guarded"));
  await expectRefused(daemon, await submit("guarded"), "queue_full");
});

test("a cost that a running tool reports stops other calls at once", async () => {
  const daemon = await startDaemon({ tools: { paid: latched({ cost: 0.1 }) } });
  const { begin } = await latchAgent(daemon, { max_cost: 1 });
  await untilRunning(daemon, await begin("paid", { usd: 2 }));
  await expectRefused(daemon, await begin("paid"), "budget_exceeded");
});

test("all sessions' open jobs are bounded, but a session with none gets a place", async () => {
  const daemon = await startWith(["guarded"]);
  for (let open = 0; open < LIMITS.open_jobs; open += LIMITS.open_jobs_per_session) {
    const { submit } = await daemon.agent();
    await times(LIMITS.open_jobs_per_session, () => submit("guarded"));
  }
  const { submit } = await daemon.agent({ profile: NO_BREAKER });
  expect((await submit("guarded")).state).toBe("awaiting_approval");
  await expectRefused(daemon, await submit("guarded"), "queue_full");
});

test("an apply asks where the profile says so, and a stopped session cannot apply", async () => {
  const daemon = await startDaemon();
  const withChange = async (profile) => {
    const agent = await daemon.agent({
      workspace: scratch(),
      profile: { thresholds: { apply: 0 }, ...profile },
    });
    const job = await agent.submit("fs.write", { path: "a", content: "a" });
    if (job.approval) await approve(daemon, job);
    return { ...agent, apply: () => agent.call("plan.apply", { id: agent.plan.id }) };
  };
  for (const profile of [
    { thresholds: { apply: 1 } },
    { safety: { require_human_approval: true } },
    { guards: { require_approval_for_apply: true } },
  ]) {
    const { apply } = await withChange(profile);
    expect(await apply()).toMatchObject({ state: "open", approval: expect.any(String) });
  }
  const stopped = await withChange({ guards: { max_consecutive_failures: 1 } });
  await stopped.submit("missing");
  await expect(stopped.apply()).rejects.toThrow("breaker_open");
  expect((await (await withChange({})).apply()).state).toBe("applied");
});

test("ctx.fetch sends nothing to a host, by a method or with a secret that is not granted", async () => {
  const [own, other] = await times(2, () => startServer());
  const get = fetcher({ grants: { network: [own.host, other.host], secrets: ["OURS"] } });
  const daemon = await startDaemon({ tools: { get } });
  for (const name of ["OURS", "THEIRS"])
    await daemon.call("secret.set", { name, value: `value of ${name}`, hosts: [own.host] });
  const call = outputOf(await daemon.agent());
  const sending = (name) => ({ headers: { key: `{{secret:${name}}}` } });
  for (const [url, init] of [
    [`http://localhost:${own.port}`, {}],
    [own.url, { method: "POST" }],
    [own.url, sending("THEIRS")],
    [other.url, sending("OURS")],
  ]) {
    expect(await call("get", url, init)).toMatchObject({ code: "not_granted" });
  }
  expect([own.connections, other.connections]).toEqual([0, 0]);
  expect(await call("get", own.url, sending("OURS"))).toMatchObject({ status: 200 });
});

test("calls nest as deep as the limit, and no deeper", async () => {
  const code = `export const execute = ({ left }, ctx) => left && ctx.tools.call("nest", { left: left - 1 });`;
  const daemon = await startDaemon({ tools: { nest: { code, grants: { tools: ["nest"] } } } });
  const { submit } = await daemon.agent();
  expect((await submit("nest", { left: LIMITS.nesting_depth })).state).toBe("succeeded");
  expect((await submit("nest", { left: LIMITS.nesting_depth + 1 })).state).toBe("failed");
});

test("a nested call needs its grant, and may neither repeat an effect nor write within a write", async () => {
  // A nested write that queued behind its own caller would wait for ever.
  const code = `export const execute = (_, ctx) => Promise.race([
    ctx.tools.call("inner").catch((error) => error.code),
    new Promise((resolve) => setTimeout(resolve, 3000, "waits")),
  ]);`;
  const grants = { tools: ["inner"] };
  const callers = {
    ungranted: { code, grants: { tools: ["other"] } },
    repeating: { code, grants, idempotent: true },
    writing: { code, grants, effect: "write" },
  };
  const daemon = await startDaemon({ tools: { ...callers, inner: tool({ effect: "write" }) } });
  const { submit } = await daemon.agent();
  for (const name of Object.keys(callers)) expect((await submit(name)).output, name).toBe("not_granted");
  expect((await daemon.call("job.list")).jobs).toHaveLength(3);
});
