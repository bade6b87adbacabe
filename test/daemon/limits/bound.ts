import { expect } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { times } from "../../support/jobs.ts";

export const text = (length) => "x".repeat(length);
export const list = (length, make) => Array.from({ length }, (_, index) => make(index));

/** "accepted", or the message with which the work was refused. */
export const outcomeOf = (work) =>
  Promise.try(work).then(
    () => "accepted",
    (error) => error.message,
  );

/**
 * Each row is a limit's name, `attempt(size)`, and the refusal, in which `#` stands for the limit.
 * The attempt must be accepted at the limit, and refused one past it.
 */
export async function expectBounds(rows) {
  for (const [name, attempt, refusal] of rows) {
    const limit = LIMITS[name];
    expect(await outcomeOf(() => attempt(limit)), `at ${name}`).toBe("accepted");
    expect(await outcomeOf(() => attempt(limit + 1)), `past ${name}`).toContain(refusal.replace("#", limit));
  }
}

/** For a limit on how many things there are: an attempt that calls `add(index)` until there are that many. */
export function growing(add, atOnce = 1000) {
  let count = 0;
  return async (wanted) => {
    while (count < wanted) await times(Math.min(atOnce, wanted - count), () => add(count++));
  };
}

/** A job's output. Throws its error, if it has one. */
export async function outputOf(submitted) {
  const { state, output, error } = await submitted;
  if (state !== "succeeded") throw new Error(`${error?.code ?? state}: ${error?.message}`);
  return output;
}

/** A tool whose input names one of these functions, given as source text, and the `value` to call it with. */
export function toolOf(functions, manifest = {}) {
  const members = Object.entries(functions).map(([name, source]) => `${name}: ${source}`);
  const code = `const functions = { ${members.join(",\n")} };
    export const execute = ({ name, value }, ctx) => functions[name](value, ctx);`;
  return { code, ...manifest };
}

/** For a `toolOf` named "probe": `probe(name)(value)` resolves with that function's result. */
export const probeOf = (agent) => (name) => (value) => outputOf(agent.submit("probe", { name, value }));
