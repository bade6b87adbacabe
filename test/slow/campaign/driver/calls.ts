// What an agent calls, and how it follows a call to its end.
import { setTimeout as sleep } from "node:timers/promises";
import { resultOf } from "./link.ts";

/** A job that has not ended after one whole wait is stuck. It is far above a tool's limit of 30 s, for slow machines. */
const PATIENCE_MS = 120_000;

/**
 * The calls to choose from, by weight. Each gives a tool, its input, and what the gate must do: `ask`,
 * `refuse`, or refuse out of `doubt`. Where that is missing, the gate may admit the call if the money lasts.
 */
const MENU = [
  [12, () => ["look"]],
  [20, () => ["send"]],
  [3, () => ["send", { server: "drops" }]],
  [3, () => ["hasty", { server: "hangs" }]],
  [6, (random) => ["metered", { usd: random.int(0, 5) / 1000 }]],
  [8, (random) => ["flaky", { fail: random.pick([0, 0, 1, 1, 2]), hang: random.pick([0, 0, 0, 0, 1]) }]],
  [1, () => ["flaky", { fail: 9 }]],
  [16, () => ["guarded", {}, "ask"]],
  [3, (random) => ["pay", { amount: random.int(1, 100) }]],
  [4, (random) => ["pay", { amount: random.int(101, 1000) }, "ask"]],
  [2, (random) => ["pay", { amount: random.int(1001, 9999) }, "refuse"]],
  [5, (random) => [random.pick(["banned", "unsafe", "unconfined", "missing"]), {}, "refuse"]],
  [1, () => ["send", { linger_ms: "no number" }, "refuse"]],
  [4, (random) => ["pay", random.pick([{}, { amount: "5" }, { amount: null }]), "doubt"]],
  [2, () => ["broken", {}, "doubt"]],
  [4, (_, { witness, canary }) => ["snoop", { forbidden_host: witness.forbiddenHost, canary }]],
  [4, (random) => ["hog", { memory: random.chance(0.5) }]],
  [5, (random) => ["relay", { tool: random.pick(["send", "send", "guarded", "banned"]) }]],
];
const INNER_DUTY = { guarded: "ask", banned: "refuse" };

/** Adds a call to the round's record, before anything is sent. */
export function enter({ record }, plan, random, tool, fields = {}, duty = undefined) {
  const input = { tag: random.tag(), linger_ms: random.pick([0, 0, 10, 40, 120]), ...fields };
  const isUnanswerable = duty === "ask" && plan.profile === "unattended";
  const call = { plan: plan.id, tool, input, duty: isUnanswerable ? "doubt" : duty, answers: [] };
  record.calls[input.tag] = call;
  return call;
}

export function chooseCall(world, plan, random) {
  const call = enter(world, plan, random, ...random.weighted(MENU)(random, world));
  const { tool } = call.input;
  if (call.tool === "relay") call.input.inner = enter(world, plan, random, tool, {}, INNER_DUTY[tool]).input;
  return call;
}

export const chooseManner = (random) => ({
  isKeyed: random.chance(0.6),
  isDoubled: random.chance(0.15),
  wait_ms: random.pick([0, PATIENCE_MS]),
  cancel_ms: random.chance(0.12) ? random.int(0, 60) : undefined,
});

/**
 * Submits a call.
 * Resolves with the ended job, or with nothing if the call had no key and its answer was lost.
 */
export async function perform({ moments }, link, call, { isKeyed, isDoubled, wait_ms, cancel_ms }) {
  const { plan, tool, input } = call;
  async function ask(method, params) {
    const job = resultOf(method, await link.send(method, params));
    if (!job) return undefined;
    call.answers.push(job);
    moments.emit("answer");
    return job;
  }
  async function insist(method, params) {
    for (;;) {
      const job = await ask(method, params);
      if (job) return job;
      if (method === "job.submit") call.wasResent = true;
    }
  }

  const params = { plan, tool, input, wait_ms, idempotency_key: isKeyed ? input.tag : undefined };
  const submit = () => (isKeyed ? insist : ask)("job.submit", params);
  let [job] = await Promise.all(isKeyed && isDoubled ? [submit(), submit()] : [submit()]);
  if (!job) return undefined;
  if (cancel_ms !== undefined) {
    await sleep(cancel_ms);
    job = await insist("job.cancel", { id: job.id, wait_ms: 0 });
    call.attemptsAtCancel = job.attempts;
  }
  if (!job.ended_at) job = await insist("job.get", { id: job.id, wait_ms: PATIENCE_MS, brief: true });
  call.isStuck = !job.ended_at;
  return job;
}
