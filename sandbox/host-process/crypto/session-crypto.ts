import { type ChildProcess, fork } from "node:child_process";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { packagePath } from "../../base/package-path.ts";
import { encodeFailure } from "../../guest/crypto-message.ts";

/** The JSON of a call has names, numbers and perhaps a key. Parsing much more would take a lot of memory. */
const JSON_CHARS = 256 * 1024;

const TOO_LARGE = encodeFailure(
  "QuotaExceededError",
  `A call of crypto.subtle is limited to ${SANDBOX_LIMITS.crypto_call_bytes} bytes of data, and ${JSON_CHARS} of options`,
);

/** An isolate, which has one call at a time. */
export interface CryptoCaller {
  answerCrypto(answer: string): void;
}

const bySession = new Map<string, SessionCrypto>();

/** Queues a call. The caller must wait for its answer before it makes the next. */
export function callCrypto(session: string, caller: CryptoCaller, message: string): void {
  const jsonEnd = message.indexOf("\n");
  if (
    jsonEnd < 0 ||
    jsonEnd > JSON_CHARS ||
    message.length - jsonEnd - 1 > SANDBOX_LIMITS.crypto_call_bytes
  ) {
    caller.answerCrypto(TOO_LARGE);
    return;
  }
  const crypto = bySession.get(session) ?? new SessionCrypto(() => bySession.delete(session));
  bySession.set(session, crypto);
  crypto.add(caller, message);
}

/** Drops the caller's call, and stops the work on it. */
export const cancelCrypto = (session: string, caller: CryptoCaller): void =>
  bySession.get(session)?.cancel(caller);

/**
 * Has a process of its own do a session's calls, one after another. OpenSSL's work cannot be stopped in a thread,
 * and some of it would block the host, which other sessions may share.
 */
class SessionCrypto {
  readonly #onIdle: () => void;
  readonly #waiting = new Map<CryptoCaller, string>();
  #serving: CryptoCaller | undefined;
  #child: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(onIdle: () => void) {
    this.#onIdle = onIdle;
  }

  add(caller: CryptoCaller, message: string): void {
    this.#waiting.set(caller, message);
    if (!this.#serving) this.#serveNext();
  }

  cancel(caller: CryptoCaller): void {
    this.#waiting.delete(caller);
    if (this.#serving !== caller) return;
    this.#endChild();
    this.#serveNext();
  }

  #serveNext(): void {
    clearTimeout(this.#idleTimer);
    const [next] = this.#waiting;
    this.#serving = next?.[0];
    if (!next) {
      this.#idleTimer = setTimeout(() => {
        this.#endChild();
        this.#onIdle();
      }, SANDBOX_LIMITS.crypto_idle_ms);
      return;
    }
    this.#waiting.delete(next[0]);
    try {
      this.#child ??= this.#startChild();
      // A failure to send, or to start, is also an event of the child's.
      this.#child.send?.(next[1], () => {});
    } catch (error) {
      this.#onChildLost(error);
    }
  }

  #startChild(): ChildProcess {
    const child = fork(packagePath("dist/crypto.js"), [], {
      execArgv: ["--no-warnings"],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
    });
    const onLost = (cause: unknown): void => {
      if (child === this.#child) this.#onChildLost(cause);
    };
    return child
      .on("message", (answer: string) => child === this.#child && this.#answer(answer))
      .on("error", onLost)
      .on("exit", (code, signal) => onLost(signal ?? `exit code ${code}`));
  }

  #onChildLost(cause: unknown): void {
    this.#endChild();
    this.#answer(encodeFailure("OperationError", `The process for crypto.subtle has ended (${cause})`));
  }

  #answer(answer: string): void {
    const caller = this.#serving;
    this.#serveNext();
    caller?.answerCrypto(answer);
  }

  #endChild(): void {
    if (this.#child?.pid) this.#child.kill("SIGKILL");
    this.#child = undefined;
  }
}
