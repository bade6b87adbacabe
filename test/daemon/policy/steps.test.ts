import { expect, test } from "vitest";
import { approve, fatesOf, startWith } from "../../support/policy.ts";

const FAILS = ["read", { fail: 9, other: 1 }];
const labelled = (step, input = {}) => ["read", input, { step }];
const stepsOf = async (agent) => (await agent.call("plan.get", { id: agent.plan.id })).steps;

test("a label makes one step of many calls, and a call without one is its own step", async () => {
  const daemon = await startWith(["read", "guarded"]);
  const agent = await daemon.agent({
    profile: { guards: { max_tool_calls_per_step: 2 } },
    guardrails: { max_steps: 3 },
  });
  const calls = [
    labelled("a"),
    "read",
    "missing",
    labelled("b"),
    labelled("c"),
    "read",
    labelled("a"),
    labelled("a"),
  ];
  expect(await fatesOf(daemon, agent, calls)).toEqual([
    ...["ran", "ran", "unknown_tool", "ran"],
    ...["step_limit", "step_limit", "ran", "call_limit"],
  ]);
  expect(await stepsOf(agent)).toBe(3);

  const asking = await daemon.agent({ guardrails: { max_steps: 1 } });
  const parked = await asking.submit("guarded");
  expect(await stepsOf(asking)).toBe(0);
  expect((await approve(daemon, parked)).state).toBe("succeeded");
  expect(await stepsOf(asking)).toBe(1);

  const hasty = await daemon.agent({ guardrails: { max_steps: 5 } });
  const jobs = await Promise.all(Array.from({ length: 20 }, () => hasty.submit("read")));
  expect(jobs.filter(({ attempts }) => attempts > 0)).toHaveLength(5);
});

test("a failed call that the agent repeats is a retry, until a change succeeds", async () => {
  const daemon = await startWith(["read", "write"]);
  const profile = { safety: { max_retries_per_step: 1 } };
  const agent = await daemon.agent({ profile });
  const reordered = ["read", { other: 1, fail: 9 }];
  expect(await fatesOf(daemon, agent, [FAILS, reordered, FAILS])).toEqual([
    "failed",
    "failed",
    "retry_limit",
  ]);
  expect(await stepsOf(agent)).toBe(1);

  // Neither a read nor a failed write can have fixed what made the call fail.
  expect(await fatesOf(daemon, agent, ["read", ["write", { fail: 1 }], FAILS])).toEqual([
    "ran",
    "failed",
    "retry_limit",
  ]);
  expect(await fatesOf(daemon, agent, [["read", { fail: 8 }], "write", FAILS])).toEqual([
    "failed",
    "ran",
    "failed",
  ]);
  expect(await stepsOf(agent)).toBe(6);

  const inStep = labelled("a", { fail: 9 });
  const labelling = await daemon.agent({ profile, guardrails: { max_steps: 1 } });
  expect(await fatesOf(daemon, labelling, [inStep, inStep, inStep, labelled("a")])).toEqual([
    "failed",
    "failed",
    "retry_limit",
    "ran",
  ]);
});

test("the daemon's retries and the agent's share one count, and make no step or call", async () => {
  const daemon = await startWith(["flaky"]);
  const agent = await daemon.agent({
    profile: { safety: { max_retries_per_step: 2 }, guards: { max_tool_calls_per_step: 1 } },
  });
  expect(await agent.submit("flaky", { fail: 2, retryable: true })).toMatchObject({
    state: "succeeded",
    attempts: 3,
  });
  expect(await stepsOf(agent)).toBe(1);

  const other = await daemon.agent({ profile: { safety: { max_retries_per_step: 2 } } });
  const hopeless = { fail: 9, retryable: true };
  expect(await other.submit("flaky", hopeless)).toMatchObject({
    state: "failed",
    attempts: 3,
    error: { message: expect.stringContaining("max_retries_per_step") },
  });
  expect(await fatesOf(daemon, other, [["flaky", hopeless]])).toEqual(["retry_limit"]);
});
