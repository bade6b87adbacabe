// Keeps one plan from filling the disk that all plans and the audit log share.
import { setTimeout as sleep } from "node:timers/promises";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { FileError } from "../tree/paths.ts";
import { spareBytes } from "./disk.ts";

const MIB = 2 ** 20;
const WATCH_MS = 50;
/** A plan or program that has written less than this is never treated as the cause of a full disk. */
const NEGLIGIBLE_BYTES = 4 * MIB;
/** How long the disk may stay full: enough for the plan that filled it to be stopped and cleaned up. */
const FULL_DISK_GRACE_MS = 3000;

const REMEDY =
  "to get room back, apply or discard the plan and go on in a new one (a rollback frees nothing)";

const excess = (message: string): FileError => new FileError("EDQUOT", message);

export interface QuotaSettings {
  /** A folder on the disk that holds the stages. */
  disk: string;
  max_stage_mb: number;
}

export class DiskQuota {
  readonly #settings: QuotaSettings;
  readonly #stagedBytes: () => number;

  constructor(settings: QuotaSettings, stagedBytes: () => number) {
    this.#settings = settings;
    this.#stagedBytes = stagedBytes;
  }

  /** The error to throw if a job that stages `job_bytes` would exceed a limit. Otherwise undefined. */
  refusalOf(job_bytes: number): FileError | undefined {
    const { disk, max_stage_mb } = this.#settings;
    const plan_bytes = this.#stagedBytes() + job_bytes;
    if (job_bytes > SANDBOX_LIMITS.bytes_per_job)
      return excess(`one job may stage ${SANDBOX_LIMITS.bytes_per_job} bytes`);
    if (plan_bytes > max_stage_mb * MIB)
      return excess(
        `a plan may stage ${max_stage_mb} MB, old versions included (max_stage_mb in the config); ${REMEDY}`,
      );
    // A plan must leave as much space free as it has taken, so the largest plan is the first to be refused.
    if (plan_bytes > Math.max(NEGLIGIBLE_BYTES, spareBytes(disk)))
      return excess(
        `the disk is nearly full, and the plan would hold ${Math.ceil(plan_bytes / MIB)} MB of it; ${REMEDY}`,
      );
    return undefined;
  }

  /**
   * Watches a running program until the result is disposed of. `measure` gives the bytes that it has written.
   */
  watch(measure: () => Promise<number>, onExcess: (why: FileError) => void): Disposable {
    const ending = new AbortController();
    this.#untilExcess(measure, ending.signal).then(
      (why) => ending.signal.aborted || onExcess(why),
      () => {},
    );
    return { [Symbol.dispose]: () => ending.abort() };
  }

  /**
   * Resolves when the quota is exceeded.
   * `measure` is slow, so it runs only after free space has dropped enough.
   */
  async #untilExcess(measure: () => Promise<number>, signal: AbortSignal): Promise<FileError> {
    const { disk } = this.#settings;
    const refusalOf = (bytes: number) => (bytes > NEGLIGIBLE_BYTES ? this.refusalOf(bytes) : undefined);
    let spare = spareBytes(disk);
    let [measured, lostSinceMeasured, lostInAll] = [0, 0, 0];
    let lastHadRoom_ms = performance.now();
    for (;;) {
      await sleep(WATCH_MS, undefined, { signal });
      const spareBefore = spare;
      spare = spareBytes(disk);
      const lost = Math.max(0, spareBefore - spare);
      lostSinceMeasured += lost;
      lostInAll += lost;
      if (lostSinceMeasured > 0 && refusalOf(measured + lostSinceMeasured)) {
        // Measuring starts a process, which can fail. A later round tries again.
        measured = await measure().catch(() => measured);
        lostSinceMeasured = 0;
        const refusal = refusalOf(measured);
        if (refusal) return refusal;
      }
      // A deleted file that is still open takes space but is not measured. So if the disk stays full, every
      // program that may have filled it is ended.
      if (spare > -SANDBOX_LIMITS.disk_reserve_bytes / 2) lastHadRoom_ms = performance.now();
      else if (lostInAll > NEGLIGIBLE_BYTES && performance.now() - lastHadRoom_ms > FULL_DISK_GRACE_MS)
        return excess("the disk is nearly full");
    }
  }
}
