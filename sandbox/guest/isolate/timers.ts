import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { Bridge } from "./bridge.ts";

type Handler = (...args: unknown[]) => void;

/** Gives the isolate the web's timers, and returns the function by which the host fires one. */
export function installTimers(bridge: Bridge, onError: (error: unknown) => void): (id: number) => void {
  const timers = new Map<number, { fire: () => void; repeat_ms: number | undefined }>();
  let lastId = 0;

  const starter =
    (repeats: boolean) =>
    (handler: Handler, delay?: unknown, ...args: unknown[]): number => {
      if (typeof handler !== "function") throw new TypeError("a timer's callback must be a function");
      if (timers.size >= SANDBOX_LIMITS.timers_per_isolate) {
        throw new RangeError(`a tool may have ${SANDBOX_LIMITS.timers_per_isolate} timers at once`);
      }
      const delay_ms = Number(delay) || 0;
      timers.set(++lastId, { fire: () => handler(...args), repeat_ms: repeats ? delay_ms : undefined });
      bridge.startTimer(lastId, delay_ms);
      return lastId;
    };
  const stop = (id: number): void => {
    if (timers.delete(id)) bridge.stopTimer(id);
  };
  Object.assign(globalThis, {
    setTimeout: starter(false),
    setInterval: starter(true),
    clearTimeout: stop,
    clearInterval: stop,
    queueMicrotask: (task: () => void): void => void Promise.resolve().then(task).catch(onError),
  });

  return (id) => {
    const timer = timers.get(id);
    if (!timer) return;
    if (timer.repeat_ms === undefined) timers.delete(id);
    else bridge.startTimer(id, timer.repeat_ms);
    try {
      timer.fire();
    } catch (error) {
      onError(error);
    }
  };
}
