import { setImmediate as nextTurn } from "node:timers/promises";
import { SANDBOX_LIMITS } from "./limits.ts";

/** Long work awaits the result as it goes, so that the daemon keeps answering. */
export function pacer(): () => Promise<void> | undefined {
  let sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
  return () => {
    if (performance.now() < sliceEndMs) return undefined;
    return nextTurn().then(() => {
      sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
    });
  };
}
