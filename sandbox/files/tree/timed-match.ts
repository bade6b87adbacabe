import { runWithin } from "../../base/deadline.ts";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { FileError } from "./paths.ts";

/** A pattern with many stars can backtrack for hours, and it is matched in the daemon. */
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
