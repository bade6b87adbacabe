import * as fc from "fast-check";
import { expect, test } from "vitest";
import { holdFor } from "../../../runtime/models/hold.ts";

const micros = fc.oneof(fc.nat(1000), fc.nat(10_000_000));
const cases = fc.record({
  input: micros,
  unseen: fc.oneof(fc.constant(0), micros),
  micros_per_token: fc.nat(20_000).map((hundredths) => hundredths / 100),
  most_tokens: fc.nat(200_000),
  unspent: micros,
  held: fc.oneof(fc.constant(0), micros),
});

test("a hold pays for its input and its limit out of free money, and waits only for what others hold", () => {
  const holds = ({ unspent, held, ...asked }) => {
    const { input, unseen, micros_per_token, most_tokens } = asked;
    const least_tokens = Math.min(16, most_tokens);
    const free = unspent - held;
    const hold = holdFor({ ...asked, least_tokens }, { free, unspent });
    const costOf = (tokens) => input + Math.ceil(tokens * micros_per_token - 1e-6);
    expect(Number.isInteger(hold.micros) && Number.isInteger(hold.output_tokens)).toBe(true);
    expect(hold.micros).toBeGreaterThanOrEqual(costOf(hold.output_tokens));
    expect(hold.output_tokens).toBeGreaterThanOrEqual(least_tokens);
    expect(hold.output_tokens).toBeLessThanOrEqual(most_tokens);
    if (hold.isSpent) expect(hold.micros).toBeGreaterThan(unspent);
    else if (hold.mustWait) expect(held).toBeGreaterThan(0);
    else expect(hold.micros).toBeLessThanOrEqual(free);
    if (costOf(most_tokens) + unseen < free)
      expect(hold).toEqual({ micros: hold.micros, output_tokens: most_tokens });
  };
  fc.assert(fc.property(cases, holds), { seed: 15, numRuns: 2000 });
});
