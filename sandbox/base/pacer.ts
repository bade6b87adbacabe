import { setImmediate as nextTurn } from "node:timers/promises";
import { SANDBOX_LIMITS } from "./limits.ts";

/**
 * Returns a function for long loops to await.
 * It yields to the event loop now and then, so the daemon keeps answering.
 */
export function pacer(): () => Promise<void> | undefined {
  let sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
  // Loops that share a pacer wait for the same turn. Otherwise each would get a slice of its own.
  let turn: Promise<void> | undefined;
  return () => {
    if (performance.now() < sliceEndMs) return undefined;
    turn ??= nextTurn().then(() => {
      turn = undefined;
      sliceEndMs = performance.now() + SANDBOX_LIMITS.work_slice_ms;
    });
    return turn;
  };
}
