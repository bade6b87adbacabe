import type { Socket } from "node:net";
import { keepLastEighth } from "../../../sandbox/base/fair-slots.ts";
import { LIMITS } from "../../base/limits.ts";

/** Counts the connections that jails have open to the daemon, so that no jail uses up its descriptors. */
export class ConnectionQuota {
  readonly #bySession = new Map<string, number>();
  #total = 0;

  /** Counts the socket until it closes, or says why there is no room for it. `ofJail` is how many its jail has. */
  take(socket: Socket, session: string, ofJail: number): string | undefined {
    const remedy = "Close some, or make fewer at once, and try again.";
    if (ofJail >= LIMITS.proxy_connections_per_plan)
      return `a plan may have ${LIMITS.proxy_connections_per_plan} connections open at once. ${remedy}`;
    if (!keepLastEighth(this.#bySession.get(session) ?? 0, this.#total, LIMITS.proxy_connections))
      return `the daemon carries up to ${LIMITS.proxy_connections} connections, and has no room for another of this session's. ${remedy}`;
    this.#add(session, 1);
    socket.on("close", () => this.#add(session, -1));
    return undefined;
  }

  #add(session: string, change: number): void {
    const held = (this.#bySession.get(session) ?? 0) + change;
    this.#total += change;
    if (held > 0) this.#bySession.set(session, held);
    else this.#bySession.delete(session);
  }
}
