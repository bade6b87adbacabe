import { expect, test } from "vitest";
import { fatesOf, startWith } from "../../support/policy.ts";

const profile = { guards: { max_consecutive_failures: 2 } };
const FAILS = ["read", { fail: 1 }];

test("failures and refusals in a row stop the whole session, and the supervisor is told once", async () => {
  const daemon = await startWith(["read"]);
  const agent = await daemon.agent({ profile });
  expect(await fatesOf(daemon, agent, [FAILS, "read", "missing", "read"])).not.toContain("breaker_open");
  expect(await fatesOf(daemon, agent, [FAILS, "missing", "read", "missing"])).toEqual([
    "failed",
    "unknown_tool",
    "breaker_open",
    "unknown_tool",
  ]);
  expect(await daemon.events({ type: "breaker.tripped" })).toMatchObject([
    { session: agent.session.id, reason: expect.stringContaining(`session resume ${agent.session.id}`) },
  ]);
  expect((await daemon.cli(["session", "list"])).stdout).toContain("breaker open");

  await daemon.crashAndRestart();
  expect((await agent.call("status")).sessions.breaker_open).toBe(1);
  const { id: plan } = await agent.call("plan.create");
  expect(await fatesOf(daemon, agent, [["read", {}, { plan }]])).toEqual(["breaker_open"]);
  expect(await fatesOf(daemon, await daemon.agent({ profile }), ["read"])).toEqual(["ran"]);
});

test("only the operator resets it, by resuming the session or a plan, or by setting the cap", async () => {
  const daemon = await startWith(["read"]);
  const agent = await daemon.agent({ profile });
  for (const [method, params] of [
    ["session.resume", { id: agent.session.id }],
    ["plan.resume", { id: agent.plan.id }],
    ["session.update", { id: agent.session.id, max_cost: 5 }],
  ]) {
    await fatesOf(daemon, agent, ["missing", "missing"]);
    await expect(agent.call(method, params)).rejects.toMatchObject({ kind: "forbidden" });
    expect(await fatesOf(daemon, agent, ["read"])).toEqual(["breaker_open"]);
    await daemon.call(method, params);
    expect(await fatesOf(daemon, agent, ["missing", "read"])).toEqual(["unknown_tool", "ran"]);
  }
});

test("it trips after 30 by default, and never when it is null", async () => {
  const daemon = await startWith(["read"]);
  for (const [guards, refusals, fate] of [
    [{}, 29, "ran"],
    [{}, 30, "breaker_open"],
    [{ max_consecutive_failures: null }, 40, "ran"],
  ]) {
    const agent = await daemon.agent({ profile: { guards } });
    for (let sent = 0; sent < refusals; sent++) await agent.submit("missing");
    expect(await fatesOf(daemon, agent, ["read"])).toEqual([fate]);
  }
});
