import type { Caller } from "../../runtime/api/caller.ts";
import type { PendingWaits } from "./pending-waits.ts";

interface CallerHooks {
  /** Paces large answers: see `RequestQueue.nextSlice`. */
  nextSlice?: () => Promise<void>;
  /** Only a WebSocket can receive events. */
  subscribe?: Caller["subscribe"];
}

/** Describes a client to the runtime's handlers. `session` is undefined for the operator. */
export function newCaller(
  session: string | undefined,
  waits: PendingWaits,
  { nextSlice, subscribe = () => {} }: CallerHooks = {},
): Caller {
  return { session, waits, roomForLargeAnswer: nextSlice, subscribe };
}
