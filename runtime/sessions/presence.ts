import { LRUCache } from "lru-cache";
import { LIMITS } from "../base/limits.ts";
import type { Liveness } from "../protocol/session-view.ts";
import type { Store } from "../store/store.ts";
import type { Session } from "../store/tables/sessions.ts";

/** Which sessions have an agent at work. It is kept in memory, since no connection outlasts the daemon. */
export class Presence {
  readonly #store: Store;
  /** Each session's open connections and wrapped programs. */
  readonly #present = new Map<string, number>();
  readonly #recent = new LRUCache<string, true>({ max: LIMITS.cached_rows, ttl: LIMITS.http_presence_ms });

  constructor(store: Store) {
    this.#store = store;
  }

  /** For a connection or a wrapped program. Returns the function to call when that has gone. */
  enter(session: string): () => void {
    this.#present.set(session, (this.#present.get(session) ?? 0) + 1);
    return () => {
      const left = (this.#present.get(session) ?? 0) - 1;
      if (left > 0) this.#present.set(session, left);
      else this.#present.delete(session);
    };
  }

  /** For an agent on HTTP, which has no connection between its requests. */
  noteRequest(session: string): void {
    this.#recent.set(session, true);
  }

  livenessOf({ id, has_ended }: Session): Liveness {
    if (has_ended) return "ended";
    const { running, queued } = this.#store.jobs.open.of(id);
    return running + queued > 0 || this.#present.has(id) || this.#recent.has(id) ? "live" : "idle";
  }

  liveSessions(): Session[] {
    const { jobs, sessions } = this.#store;
    const working = jobs.open
      .where(({ state }) => state !== "awaiting_approval")
      .map(({ session }) => session);
    return [...new Set([...this.#present.keys(), ...this.#recent.keys(), ...working])]
      .map((id) => sessions.get(id))
      .filter((session) => this.livenessOf(session) === "live");
  }
}
