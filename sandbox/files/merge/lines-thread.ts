// Runs merges of texts off the daemon's thread, one at a time.

import pLimit from "p-limit";
import type { Piscina } from "piscina";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { packagePath } from "../../base/package-path.ts";
import type { MergedText, TextVersions } from "./lines.ts";

const THREAD_IDLE_MS = 1000;

const oneAtATime = pLimit(1);
let pool: Piscina<TextVersions, MergedText | undefined> | undefined;

/** Undefined if the merge takes too much time or memory. */
export function mergeLinesInThread(versions: TextVersions): Promise<MergedText | undefined> {
  return oneAtATime(async () => {
    // Most daemons never merge, and start sooner without piscina.
    const { Piscina } = await import("piscina");
    pool ??= new Piscina({
      filename: packagePath("dist/merge-lines.js"),
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: THREAD_IDLE_MS,
      recordTiming: false,
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: SANDBOX_LIMITS.merge_memory_mb },
    });
    return pool
      .run(versions, { signal: AbortSignal.timeout(SANDBOX_LIMITS.merge_file_ms) })
      .catch((error) => {
        if (error.name === "AbortError" || error.code === "ERR_WORKER_OUT_OF_MEMORY") return undefined;
        throw error;
      });
  });
}
