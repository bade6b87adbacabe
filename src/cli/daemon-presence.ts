import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

const NO_DAEMON =
  "Toolward's daemon is not running, so nothing was done. Ask the user to run `toolward start`, and try again.";
const NO_ANSWER =
  "Toolward's daemon stopped answering during this call, which may have run, or may yet. Ask the user to check it with `toolward status`, or to run `toolward start`. Then send the same call again to learn how it ended.";

/** A daemon that is connected has this long to answer a small request. With the usual wait, that is under a minute. */
const PROBE_MS = 10_000;
/** How often the daemon is checked while a request outlasts its wait. */
const CHECK_MS = 250;

/** Follows a client's connection, so that a request waits for a daemon that is restarting, but not for ever. */
export class DaemonPresence {
  readonly #changes = new EventEmitter<{ back: [] }>().setMaxListeners(0);
  readonly #wait_ms: number;
  readonly #probe: () => Promise<unknown>;
  /** Work whose request was answered without it. It ends when the daemon is back. */
  readonly #abandoned = new Set<Promise<unknown>>();
  #isOffline = false;

  constructor(wait_ms: number, probe: () => Promise<unknown>) {
    this.#wait_ms = wait_ms;
    this.#probe = probe;
  }

  /** A client that has closed for good is not waited for: its calls fail at once, with the reason. */
  note(state: "online" | "offline" | "closed"): void {
    this.#isOffline = state === "offline";
    if (!this.#isOffline) this.#changes.emit("back");
  }

  /** Runs a request's work, and throws if the daemon is away for longer than the wait. */
  async whileThere<Result>(work: (isAbandoned: () => boolean) => Promise<Result>): Promise<Result> {
    const deadline_ms = Date.now() + this.#wait_ms;
    // The news of a lost connection may have come in along with the request.
    await nextTurn();
    if (this.#isOffline || this.#abandoned.size > 0) await this.#comeBack();

    let state: "running" | "ended" | "abandoned" = "running";
    const running = work(() => state === "abandoned");
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    const check = async (): Promise<void> => {
      const isThere = !this.#isOffline && (await this.#answers());
      if (state !== "running") return;
      if (isThere) return void timer.refresh();
      state = "abandoned";
      this.#abandoned.add(running);
      reject(new Error(NO_ANSWER));
    };
    let timer = setTimeout(
      () => {
        timer = setTimeout(check, CHECK_MS);
      },
      Math.max(0, deadline_ms - Date.now()),
    );
    void running.then(resolve, reject).finally(() => {
      state = "ended";
      clearTimeout(timer);
      this.#abandoned.delete(running);
    });
    return promise;
  }

  /** Abandoned work ends first, so that a call that is sent again finds its earlier job. */
  async #comeBack(): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(this.#wait_ms));
    const timedOut = once(signal, "abort");
    if (this.#isOffline) await once(this.#changes, "back", { signal }).catch(() => {});
    await Promise.race([Promise.allSettled(this.#abandoned), timedOut]);
    if (this.#isOffline) throw new Error(NO_DAEMON);
    if (this.#abandoned.size > 0)
      throw new Error(
        "Toolward's daemon has yet to answer an earlier call, so nothing was done. Try again shortly.",
      );
  }

  #answers(): Promise<boolean> {
    const answered = this.#probe().then(
      () => true,
      () => true,
    );
    return Promise.race([answered, sleep(PROBE_MS, false, { ref: false })]);
  }
}
