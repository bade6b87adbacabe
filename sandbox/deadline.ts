import { createContext, Script } from "node:vm";

const script = new Script("work()");
let context: { work?: () => unknown } | undefined;

/**
 * Runs synchronous work, and throws if it takes too long: a pattern that backtracks or a loop in a loop
 * would otherwise freeze the daemon. It costs a thread start, so only work that needs it uses it.
 */
export function runWithin<Result>(timeout_ms: number, work: () => Result): Result {
  context ??= createContext({});
  context.work = work;
  try {
    return script.runInContext(context, { timeout: timeout_ms }) as Result;
  } finally {
    context.work = undefined;
  }
}
