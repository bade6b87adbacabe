import { runWithin } from "../../sandbox/base/deadline.ts";
import { LIMITS } from "./limits.ts";

/** Runs a user's check on an agent's input, and throws if it takes too long. */
export const withDeadline = <Result>(check: () => Result): Result =>
  runWithin(LIMITS.pattern_check_ms, check);
