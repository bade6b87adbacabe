import { firstInexactNumber } from "../../sandbox/base/inexact-numbers.ts";
import type { Fault } from "./errors.ts";
import { LIMITS } from "./limits.ts";

/** Names a number that parsing has changed. `quoted` is the same value, parsed after `quoteInexactNumbers`. */
export function inexactFault(rounded: unknown, quoted: unknown): Fault | undefined {
  const found = firstInexactNumber(rounded, quoted);
  if (!found) return undefined;
  const literal = found.literal.slice(0, LIMITS.name_chars);
  return {
    path: found.path,
    message: `${literal} is too large to be passed on exactly as a number; send it as a string`,
  };
}
