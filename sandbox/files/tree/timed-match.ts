import { runWithin } from "../../base/deadline.ts";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { FileError } from "./paths.ts";

/**
 * Gives `match` a time limit, because a pattern with many stars could keep the daemon backtracking for hours.
 */
export function withMatchTimeout<Result>(
  match: (path: string) => Result,
  what: string,
): (path: string) => Result {
  return (path) => {
    try {
      return runWithin(SANDBOX_LIMITS.pattern_check_ms, () => match(path));
    } catch {
      throw new FileError("EINVAL", `${what} is too slow to match; use fewer stars`);
    }
  };
}
