import { randomBytes, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import ivm from "isolated-vm";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { packagePath } from "../base/package-path.ts";
import { MAX_TIMER_MS } from "../base/timers.ts";
import type { Guest, GuestEvents, OpenGuest, ToolCode } from "../contract/messages.ts";
import { type Bridge, type IsolateEntryPoints, WEB_LIBRARIES } from "../guest/isolate/bridge.ts";
import { type CryptoCaller, callCrypto, cancelCrypto } from "./crypto/session-crypto.ts";
import { IsolateWakeLimiter } from "./isolate-wake-limiter.ts";

const built = (name: string): string => readFileSync(packagePath(`dist/isolate-${name}.js`), "utf8");
const libraries = new Map<string, string>();

function librarySource(name: string): string {
  if (!libraries.has(name) && Object.hasOwn(WEB_LIBRARIES, name)) libraries.set(name, built(name));
  return libraries.get(name) ?? "";
}

const BRIDGE_NAMES = [
  "post",
  "postAndWait",
  "startTimer",
  "stopTimer",
  "librarySource",
  "atob",
  "btoa",
  "randomBytes",
  "randomUUID",
  "callCrypto",
] as const satisfies (keyof Bridge)[];

/** Evaluates to a function of the bridge that returns the isolate's one entry point. */
const PRELUDE = `(function (${BRIDGE_NAMES}) { "use strict"; ${built("prelude")}
  return exported.boot({ ${BRIDGE_NAMES} });
})`;

/** The delay before the next spare isolate is made, so that a short first job can finish first. */
const SPARE_DELAY_MS = 2;

let preludeCache: ivm.ExternalCopy<ArrayBuffer> | undefined;
/** An isolate that was started in advance, and has run no tool yet. */
let spare: IsolateGuest | undefined;

export function prepareSpare(memory_mb: number): void {
  if (spare?.memory_mb === memory_mb) return;
  spare?.close();
  spare = new IsolateGuest(memory_mb);
}

export const openIsolate: OpenGuest = (tool, events, session) => {
  const guest = spare?.memory_mb === tool.memory_mb ? spare : new IsolateGuest(tool.memory_mb);
  if (guest === spare) spare = undefined;
  guest.load(tool, events, session);
  return guest;
};

class IsolateGuest implements Guest, CryptoCaller {
  readonly memory_mb: number;
  readonly #isolate: ivm.Isolate;
  readonly #context: ivm.Context;
  readonly #entry: ivm.Reference;
  readonly #timers = new Map<number, NodeJS.Timeout>();
  #events: GuestEvents | undefined;
  readonly #wakeLimiter = new IsolateWakeLimiter(() => this.#deliverWaiting());
  /** Batches that wait for the tool to be loaded, or for the wake limiter. */
  #waiting: string[] = [];
  #session = "";
  #isLoaded = false;
  #closed = false;

  constructor(memory_mb: number) {
    this.memory_mb = memory_mb;
    this.#isolate = new ivm.Isolate({
      memoryLimit: memory_mb,
      // V8 cannot recover this thread, and only ending the process frees its memory.
      onCatastrophicError: (message) => {
        this.#events?.crashed("memory_limit", message);
        setTimeout(() => process.kill(process.pid, "SIGKILL"), SANDBOX_LIMITS.abort_grace_ms);
      },
      // As in a browser, an unhandled rejection does not fail the tool's other jobs.
      onUnhandledRejection: () => {},
    });
    this.#context = this.#isolate.createContextSync();
    const cache = preludeCache ? { cachedData: preludeCache } : { produceCachedData: true };
    const prelude = this.#isolate.compileScriptSync(PRELUDE, { filename: "toolward:prelude", ...cache });
    preludeCache ??= (prelude as ivm.CachedDataResult).cachedData;
    const boot = prelude.runSync(this.#context, { reference: true, release: true });
    const bridge = this.#bridge();
    const callbacks = BRIDGE_NAMES.map(
      (name) => new ivm.Callback(bridge[name], name === "post" ? { ignored: true } : {}),
    );
    this.#entry = boot.applySync(undefined, callbacks, { result: { reference: true } });
  }

  load(tool: ToolCode, events: GuestEvents, session: string): void {
    this.#session = session;
    this.#events = events;
    // The bundle is one function expression: evaluating it runs none of the tool's code.
    this.#context
      .eval(tool.code, { filename: tool.url, reference: true })
      .then((bundle) => {
        if (this.#closed) return;
        events.opened();
        // This promise never resolves, and rejects if the isolate fails.
        // So later calls into it need no promise.
        this.#entry
          .apply(undefined, ["load", bundle.derefInto({ release: true })], { result: { promise: true } })
          .catch(this.#onError);
        this.#isLoaded = true;
        this.#wakeLimiter.request();
        setTimeout(prepareSpare, SPARE_DELAY_MS, tool.memory_mb);
      })
      .catch(this.#onError);
  }

  deliver(batch: string): void {
    if (this.#waiting.push(batch) === 1 && this.#isLoaded) this.#wakeLimiter.request();
  }

  answerCrypto(answer: string): void {
    this.#enter("answerCrypto", answer);
  }

  busyMs(): number {
    try {
      return Number(this.#isolate.wallTime) / 1e6;
    } catch {
      // The isolate hit its memory limit, and was disposed of on another thread.
      return 0;
    }
  }

  close(): void {
    this.#closed = true;
    cancelCrypto(this.#session, this);
    for (const timer of this.#timers.values()) clearTimeout(timer);
    if (!this.#isolate.isDisposed) this.#isolate.dispose();
  }

  /**
   * Every call except `post` blocks the isolate until it is
   * served, so a flood of calls slows only that isolate.
   */
  #bridge(): Bridge {
    const unlessRefused = (convert: (text: string) => string) => (text: string) => {
      try {
        return convert(text);
      } catch {
        return undefined;
      }
    };
    return {
      post: (batch) => this.#onPosted(batch),
      postAndWait: (batch) => this.#onPosted(batch),
      startTimer: (id, delay_ms) => {
        if (this.#closed) return;
        this.#wakeLimiter.release();
        const fire = (): void => {
          this.#timers.delete(id);
          this.#enter("fireTimer", id);
        };
        this.#timers.set(id, setTimeout(fire, Math.max(0, Math.min(delay_ms, MAX_TIMER_MS))));
      },
      stopTimer: (id) => {
        clearTimeout(this.#timers.get(id));
        this.#timers.delete(id);
      },
      librarySource,
      atob: unlessRefused(atob),
      btoa: unlessRefused(btoa),
      randomBytes: (count) => randomBytes(Math.min(count, 65_536)).toString("latin1"),
      randomUUID: () => randomUUID(),
      callCrypto: (message) => {
        this.#wakeLimiter.release();
        if (!this.#closed) callCrypto(this.#session, this, message);
      },
    };
  }

  #onPosted(batch: string): void {
    this.#events?.posted(batch);
    this.#wakeLimiter.release();
  }

  #deliverWaiting(): void {
    for (const batch of this.#waiting.splice(0)) this.#enter("deliver", batch);
  }

  #enter(entryPoint: keyof IsolateEntryPoints, value: string | number): void {
    try {
      this.#entry.applyIgnored(undefined, [entryPoint, value]);
    } catch (error) {
      this.#onError(error);
    }
  }

  readonly #onError = (error: unknown): void => {
    if (this.#closed) return;
    const message = error instanceof Error ? error.message : String(error);
    // Apart from `close`, only the memory limit disposes of an isolate.
    this.#events?.crashed(this.#isolate.isDisposed ? "memory_limit" : "sandbox_crashed", message);
  };
}
