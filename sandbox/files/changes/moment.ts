// Tells whether a file's time lies after a moment, also when the clock has been set back before or since.
import { closeSync, constants, fstatSync, openSync } from "node:fs";

export type ChangeStatus = "same" | "changed" | "unsure";

/** The kernel's clock for file times can be this far behind the real time. */
export const FILE_CLOCK_TICK_MS = 10;
/** Two readings of the clock that disagree by less than this show no step of it. */
const STEP_MS = 1000;
/** Linux only. It makes a file with no name, which changes nothing in its folder. */
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

interface FileClock {
  device: number;
  /** Its time, less that of `performance.now`. */
  offset_ms: number;
}

export class Moment {
  readonly #root: string;
  readonly #time_ms: number;
  /** The moment by `performance.now`, which never steps. */
  readonly #steady_ms: number;
  /** For a moment that was stored, the clock may have stepped unnoticed. */
  readonly #isWatched: boolean;
  #fileClock: { read_ms: number; clock: FileClock | undefined } | undefined;

  /** `root` is the folder whose files are judged. */
  constructor(root: string, time_ms: number) {
    const age_ms = Date.now() - time_ms;
    this.#root = root;
    // Rounded up, because `Date.now` drops the fraction of a millisecond that file times keep.
    this.#time_ms = time_ms + 1;
    this.#steady_ms = performance.now() - Math.max(0, age_ms);
    this.#isWatched = age_ms >= 0 && age_ms < STEP_MS;
  }

  get age_ms(): number {
    return performance.now() - this.#steady_ms;
  }

  /** False only if the time is surely no later, whatever the file system's own clock says. */
  mayPrecede(time_ms: number): boolean {
    if (time_ms > this.#time_ms) return true;
    const [now_ms, start_ms] = [Date.now(), Date.now() - this.age_ms];
    // The clock has been set back since, and the time is one that it has shown after that.
    return this.#time_ms - start_ms > STEP_MS && time_ms > start_ms && time_ms <= now_ms + 1;
  }

  /** Whether what has this time, on this device, was changed after the moment. */
  statusOf(time_ms: number, device: number): ChangeStatus {
    if (!this.mayPrecede(time_ms)) return "same";
    if (time_ms <= Math.max(Date.now(), this.#time_ms + this.age_ms) + FILE_CLOCK_TICK_MS) return "changed";
    // It lies in the future. Either the clock was set back before the moment, or the file system's own runs ahead.
    const clock = this.#isWatched ? this.#readFileClock() : undefined;
    if (clock?.device !== device) return "unsure";
    const steady_ms = time_ms - clock.offset_ms;
    return steady_ms > this.#steady_ms && steady_ms <= performance.now() + FILE_CLOCK_TICK_MS
      ? "changed"
      : "same";
  }

  #readFileClock(): FileClock | undefined {
    const read_ms = performance.now();
    if (!this.#fileClock || read_ms - this.#fileClock.read_ms > STEP_MS)
      this.#fileClock = { read_ms, clock: fileClockIn(this.#root) };
    return this.#fileClock.clock;
  }
}

/** Undefined where a file with no name cannot be made, as on a network's file system. */
function fileClockIn(folder: string): FileClock | undefined {
  if (process.platform !== "linux") return undefined;
  try {
    using opened = new DisposableStack();
    const file = opened.adopt(openSync(folder, O_TMPFILE | constants.O_WRONLY, 0o600), closeSync);
    const { dev, ctimeMs } = fstatSync(file);
    return { device: dev, offset_ms: ctimeMs - performance.now() };
  } catch {
    return undefined;
  }
}
