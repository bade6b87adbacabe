import type { Session } from "node:inspector";

/** The global through which the inspector reaches the work. */
const WORK_GLOBAL = "__toolwardTimedWork";

let session: Session | undefined;

/**
 * Runs synchronous work, and throws if it takes too long. Otherwise a regular expression that backtracks
 * could freeze the daemon.
 *
 * It uses the inspector's timeout, which needs no new thread. The timeout of `node:vm` starts a thread each
 * time, and aborts the process if the system refuses one.
 */
export function runWithin<Result>(timeout_ms: number, work: () => Result): Result {
  if (!session) {
    // A session within the process opens no port, and answers before `post` returns.
    session = new (process.getBuiltinModule("node:inspector").Session)();
    session.connect();
  }
  let ending: { result: Result } | { error: unknown } | undefined;
  Reflect.set(globalThis, WORK_GLOBAL, () => {
    try {
      ending = { result: work() };
    } catch (error) {
      ending = { error };
    }
  });
  session.post("Runtime.evaluate", { expression: `${WORK_GLOBAL}()`, timeout: timeout_ms });
  Reflect.set(globalThis, WORK_GLOBAL, undefined);
  if (!ending) throw new Error(`timed out after ${timeout_ms} ms`);
  if ("error" in ending) throw ending.error;
  return ending.result;
}
