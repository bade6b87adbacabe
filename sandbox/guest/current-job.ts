// Which job the running code works for. Jobs of one plan share an isolate, and the global `fetch` has to belong to
// one of them: to be recorded for it, to be aborted with it, and to be refused once it has been stopped.
import type { Context } from "../contract/tool-api.ts";

let current: Context | undefined;

export const currentJob = (): Context | undefined => current;

export function workFor<Result>(job: Context | undefined, work: () => Result): Result {
  const before = current;
  current = job;
  try {
    return work();
  } finally {
    current = before;
  }
}

/** Makes a callback work for the job that is current now. Any other value is given back. */
function boundToJob(callback: unknown): unknown {
  const job = current;
  if (typeof callback !== "function") return callback;
  return (...args: unknown[]) => workFor(job, () => callback(...args));
}

/**
 * Lets the current job follow promises and timers. A bare V8 has no hook for `await`, so the bundler has to turn
 * each into a call of `then`.
 */
export function followJobs(): void {
  const scheduling = [
    [Promise.prototype, "then"],
    [globalThis, "setTimeout"],
    [globalThis, "setInterval"],
  ] as const;
  for (const [owner, name] of scheduling) {
    const schedule = Reflect.get(owner, name);
    Reflect.set(owner, name, function (this: unknown, ...args: unknown[]) {
      return schedule.apply(
        this,
        args.map((arg, place) => (place < 2 ? boundToJob(arg) : arg)),
      );
    });
  }
}
