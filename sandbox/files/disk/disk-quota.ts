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

export const tooMuchForOneJob = (): FileError =>
  excess(`one job may stage ${SANDBOX_LIMITS.bytes_per_job} bytes`);

export interface QuotaSettings {
  /** A folder on the disk that holds the stages. */
  disk: string;
  /** Read at each check, so that a plan which has met the limit can be given more. */
  limits: { max_stage_mb: number };
}

export class DiskQuota {
  readonly #settings: QuotaSettings;
  readonly #stagedBytes: () => number;
  /** What the plan's programs had written when it was last measured. Their /tmp outlasts each of them. */
  #measured = 0;
  /** By how much the disk's free space has dropped since then, while they ran. */
  #lostSinceMeasured = 0;

  constructor(settings: QuotaSettings, stagedBytes: () => number) {
    this.#settings = settings;
    this.#stagedBytes = stagedBytes;
  }

  /** The error to throw if a job that stages `job_bytes` would exceed a limit. Otherwise undefined. */
  refusalOf(job_bytes: number): FileError | undefined {
    const { disk, limits } = this.#settings;
    const { max_stage_mb } = limits;
    const plan_bytes = this.#stagedBytes() + job_bytes;
    if (job_bytes > SANDBOX_LIMITS.bytes_per_job) return tooMuchForOneJob();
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
   * Watches the plan's running programs until the result is disposed of. `measure` gives the bytes that they have
   * written and that are not staged. It is slow, so it runs only after free space has dropped enough.
   */
  watch(measure: () => Promise<number>, onExcess: (why: FileError) => Promise<void>): Disposable {
    const ending = new AbortController();
    const lostSpace = spaceMeter(this.#settings.disk);
    const watchOn = async (): Promise<never> => {
      for (;;) {
        const why = await this.#untilExcess(measure, lostSpace, ending.signal);
        ending.signal.throwIfAborted();
        await onExcess(why);
      }
    };
    watchOn().catch(() => {});
    return {
      [Symbol.dispose]: () => {
        ending.abort();
        this.#lostSinceMeasured += lostSpace();
      },
    };
  }

  async #untilExcess(
    measure: () => Promise<number>,
    lostSpace: () => number,
    signal: AbortSignal,
  ): Promise<FileError> {
    const refusalOf = (bytes: number) => (bytes > NEGLIGIBLE_BYTES ? this.refusalOf(bytes) : undefined);
    let lostInAll = 0;
    let lastHadRoom_ms = performance.now();
    for (;;) {
      await sleep(WATCH_MS, undefined, { signal });
      const lost = lostSpace();
      this.#lostSinceMeasured += lost;
      lostInAll += lost;
      if (lost > 0 && refusalOf(this.#measured + this.#lostSinceMeasured)) {
        // Measuring starts a process, which can fail. A later round tries again.
        this.#measured = await measure().catch(() => this.#measured);
        this.#lostSinceMeasured = 0;
        const refusal = refusalOf(this.#measured);
        if (refusal) return refusal;
      }
      // A deleted file that is still open takes space but is not measured. So if the disk stays full, every
      // program that may have filled it is ended.
      if (spareBytes(this.#settings.disk) > -SANDBOX_LIMITS.disk_reserve_bytes / 2)
        lastHadRoom_ms = performance.now();
      else if (lostInAll > NEGLIGIBLE_BYTES && performance.now() - lastHadRoom_ms > FULL_DISK_GRACE_MS)
        return excess("the disk is nearly full");
    }
  }
}

/** Returns a function that tells by how much the disk's free space has dropped since its last call. */
function spaceMeter(disk: string): () => number {
  let spare = spareBytes(disk);
  return () => {
    const before = spare;
    spare = spareBytes(disk);
    return Math.max(0, before - spare);
  };
}
