import { setImmediate as nextTurn } from "node:timers/promises";
import { SANDBOX_LIMITS } from "./limits.ts";

/**
 * Returns a function for long loops to await.
 * It yields to the event loop now and then, so the daemon keeps answering.
 */
export function pacer(): () => Promise<void> | undefined {
  let sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
  return () => {
    if (performance.now() < sliceEndMs) return undefined;
    return nextTurn().then(() => {
      sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
    });
  };
}
