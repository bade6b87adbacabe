import { randomUUID } from "node:crypto";
import { Worker } from "node:worker_threads";
import { packagePath } from "../../sandbox/base/package-path.ts";
import type { TerminalSize } from "../../sandbox/contract/terminal.ts";
import { LIMITS } from "../base/limits.ts";
import type { Screen } from "../protocol/watching.ts";
import type { EmulatorOptions } from "./emulator.ts";
import type { ScreenOrder } from "./screen-thread.ts";

/** Output is passed on in lots of this size. Most programs print less, and need no thread unless someone watches. */
const LOT_BYTES = 256 * 1024;
/** What a change takes beside its bytes. */
const CHANGE_COST = 64;

const fitted = ({ columns, rows }: TerminalSize): TerminalSize => ({
  columns: Math.min(columns, LIMITS.screen_columns),
  rows: Math.min(rows, LIMITS.screen_rows),
});

/** Joins each run of output into one piece, since the emulator waits for a timer after each. */
function joined(changes: ScreenOrder["changes"]): ScreenOrder["changes"] {
  const runs: (Uint8Array[] | TerminalSize)[] = [];
  for (const change of changes) {
    const last = runs.at(-1);
    if (!(change instanceof Uint8Array)) runs.push(change);
    else if (Array.isArray(last)) last.push(change);
    else runs.push([change]);
  }
  return runs.map((run) => (Array.isArray(run) ? Buffer.concat(run) : run));
}

/**
 * The screen of a program's terminal. A program that draws only what changes cannot be shown from its latest output,
 * so all of it is followed, from the start. The program never waits for that.
 */
export class KeptScreen {
  /** Whether some output was not followed. */
  hasGaps = false;
  readonly #name = randomUUID();
  readonly #hasPipes: boolean;
  #changeCount = 0;
  /** As it was before the changes that are unsent. */
  #size: TerminalSize;
  #unsent: ScreenOrder["changes"] = [];
  #unsentBytes = 0;
  #thread: Worker | undefined;
  readonly #unanswered: ((screen: Screen | undefined) => void)[] = [];
  #reading: { version: string; screen: Promise<Screen | undefined> } | undefined;
  #hasEnded = false;

  /** `hasPipes`: some output passes no terminal, which would put a return before each line feed. */
  constructor(size: TerminalSize, { hasPipes }: { hasPipes: boolean }) {
    this.#hasPipes = hasPipes;
    this.#size = fitted(size);
  }

  /** It differs whenever the screen may. */
  get version(): string {
    return `${this.#name}_${this.#changeCount}`;
  }

  print(bytes: Uint8Array): void {
    this.#add(bytes, bytes.length);
  }

  resize(size: TerminalSize): void {
    this.#add(fitted(size), 0);
  }

  /** Resolves with undefined if the thread fails. */
  read(): Promise<Screen | undefined> {
    if (this.#reading?.version !== this.version) {
      this.#reading = { version: this.version, screen: this.#send(true) };
      if (this.#hasEnded) this.#stopAfterReading();
    }
    return this.#reading.screen;
  }

  /** Call it when nothing more will be printed. The last screen can still be read. */
  end(): void {
    if (this.#thread) void this.read();
    this.#hasEnded = true;
    this.#stopAfterReading();
  }

  #stopAfterReading(): void {
    void this.#reading?.screen.then(() => this.#thread?.terminate());
  }

  #add(change: Uint8Array | TerminalSize, bytes: number): void {
    if (this.#hasEnded) return;
    this.#changeCount++;
    this.#unsent.push(change);
    this.#unsentBytes += bytes + CHANGE_COST;
    if (this.#unsentBytes >= LOT_BYTES && this.#unanswered.length === 0) void this.#send(false);
    if (this.#unsentBytes > LIMITS.screen_backlog_bytes) this.#dropOlderHalf();
  }

  #dropOlderHalf(): void {
    const dropped = this.#unsent.splice(0, Math.ceil(this.#unsent.length / 2));
    for (const change of dropped)
      this.#unsentBytes -= CHANGE_COST + (change instanceof Uint8Array ? change.length : 0);
    const size = dropped.findLast((change) => !(change instanceof Uint8Array));
    if (size) [this.#unsent, this.#unsentBytes] = [[size, ...this.#unsent], this.#unsentBytes + CHANGE_COST];
    this.hasGaps = true;
  }

  #send(shows: boolean): Promise<Screen | undefined> {
    const changes = joined(this.#unsent);
    [this.#unsent, this.#unsentBytes] = [[], 0];
    this.#thread ??= this.#start();
    const thread = this.#thread;
    thread.postMessage({ changes, shows } satisfies ScreenOrder);
    this.#size =
      changes.findLast((change): change is TerminalSize => !(change instanceof Uint8Array)) ?? this.#size;
    const stall = setTimeout(() => thread.terminate(), LIMITS.screen_stall_ms).unref();
    return new Promise<Screen | undefined>((resolve) => this.#unanswered.push(resolve)).finally(() =>
      clearTimeout(stall),
    );
  }

  #start(): Worker {
    const thread = new Worker(packagePath("dist/screen-thread.js"), {
      workerData: {
        ...this.#size,
        scrollback: LIMITS.screen_scrollback_lines,
        isLog: this.#hasPipes,
      } satisfies EmulatorOptions,
      resourceLimits: { maxOldGenerationSizeMb: LIMITS.screen_memory_mb },
      execArgv: [],
    });
    thread.on("message", (screen: Screen | undefined) => {
      this.#unanswered.shift()?.(screen);
      if (this.#unsentBytes >= LOT_BYTES && this.#unanswered.length === 0) void this.#send(false);
    });
    // Its exit follows, and the next order starts a new thread with a blank screen.
    thread.on("error", () => {});
    thread.on("exit", () => {
      this.#thread = undefined;
      this.hasGaps ||= !this.#hasEnded || this.#unanswered.length > 0;
      for (const answer of this.#unanswered.splice(0)) answer(undefined);
    });
    thread.unref();
    return thread;
  }
}
