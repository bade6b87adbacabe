// Helpers for the policy's tests: a tool of each kind, and a one-word outcome for each call.
import { expect } from "vitest";
import { expectRefused, startDaemon } from "./daemon.ts";
import { tool } from "./tools.ts";

const KINDS = {
  read: {},
  write: { effect: "write" },
  send: { effect: "external" },
  paid: { cost: 1 },
  unsafe: { unsafe: true },
  worker: { runtime: "worker" },
  "worker.write": { runtime: "worker", effect: "write" },
  guarded: { requires_approval: true },
  flaky: { idempotent: true },
};

/** A daemon with the named tools of KINDS. */
export function startWith(kinds, options = {}) {
  return startDaemon({
    ...options,
    tools: Object.fromEntries(kinds.map((kind) => [kind, tool(KINDS[kind])])),
  });
}

/**
 * A job's outcome: "ran", "failed", "asked" or the refusal's code. It is checked against the job's events.
 */
export async function fateOf(daemon, job) {
  if (job.state === "denied") {
    await expectRefused(daemon, job, job.error.code);
    return job.error.code;
  }
  const types = (await daemon.events({ job: job.id })).map(({ type }) => type);
  const fate = { succeeded: "ran", awaiting_approval: "asked" }[job.state] ?? job.state;
  expect(types.includes("job.admitted")).toBe(["ran", "failed"].includes(fate));
  return fate;
}

/**
 * Makes calls one after another, and returns their outcomes. Each is a tool's name, or arguments of `submit`.
 */
export async function fatesOf(daemon, agent, calls) {
  const fates = [];
  for (const call of calls) fates.push(await fateOf(daemon, await agent.submit(...[call].flat())));
  return fates;
}

/** Approves a parked job, and resolves with it once it has ended. */
export async function approve(daemon, job) {
  await daemon.call("approval.decide", { id: job.approval, decision: "approve" });
  return daemon.call("job.get", { id: job.id, wait_ms: 30_000 });
}

/** The error of a request that must fail. */
export function errorOf(request) {
  return request.then(
    (result) => expect.unreachable(`it gave ${JSON.stringify(result)}`),
    (error) => error,
  );
}
