import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";

/** Follows a client's connection, so that a caller can wait for a daemon that is restarting, but not for ever. */
export class DaemonPresence {
  readonly #changes = new EventEmitter<{ online: [] }>().setMaxListeners(0);
  #isOnline = true;

  note(state: "online" | "offline" | "closed"): void {
    this.#isOnline = state === "online";
    if (this.#isOnline) this.#changes.emit("online");
  }

  async isOnlineWithin(wait_ms: number): Promise<boolean> {
    // The news of a lost connection may have come in along with the call.
    await nextTurn();
    if (!this.#isOnline)
      await once(this.#changes, "online", { signal: AbortSignal.timeout(Math.ceil(wait_ms)) }).catch(
        () => {},
      );
    return this.#isOnline;
  }
}
