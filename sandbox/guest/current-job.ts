// Which job the running code works for. Jobs of one plan share an isolate, and the global `fetch` has to belong to
// one of them: to be recorded for it, to be aborted with it, and to be refused once it has been stopped.
import type { Context } from "../contract/tool-api.ts";

type Job = Context | undefined;

let current: Job;
/** Queues a microtask that makes a job current. It is set once jobs are followed. */
let switchSoon: ((job: Job) => void) | undefined;

export const currentJob = (): Job => current;

/**
 * V8 calls a thenable's `then` in a microtask of its own, and a query builder sends its request there. So the
 * microtasks that the work queues lie between two that switch the job.
 */
export function workFor<Result>(job: Job, work: () => Result): Result | Promise<Awaited<Result>> {
  const before = current;
  current = job;
  switchSoon?.(job);
  try {
    const result = work();
    return switchSoon && typeof Object(result).then === "function" ? Promise.resolve(result) : result;
  } finally {
    switchSoon?.(undefined);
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
  const soon = Promise.prototype.then.bind(Promise.resolve());
  switchSoon = (job) =>
    void soon(() => {
      current = job;
    });
  switchSoon(current);
  const scheduling = [
    [Promise.prototype, "then"],
    [globalThis, "setTimeout"],
    [globalThis, "setInterval"],
  ] as const;
  for (const [owner, name] of scheduling) {
    const schedule = Reflect.get(owner, name);
    Reflect.set(owner, name, function (this: unknown, ...args: unknown[]) {
      const callbacks = name === "then" ? 2 : 1;
      return schedule.apply(
        this,
        args.map((arg, place) => (place < callbacks ? boundToJob(arg) : arg)),
      );
    });
  }
}
