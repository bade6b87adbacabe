import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive } from "./system.ts";

export const HEAP_PROBE = join(import.meta.dirname, "heap-probe.cjs");

/** The size of the live heap and counts of some objects in it, for a daemon with `HEAP_PROBE` and a `HEAP_FILE`. */
export async function liveHeapOf({ pid, env: { HEAP_FILE } }) {
  rmSync(HEAP_FILE, { force: true });
  process.kill(pid, "SIGUSR2");
  // A snapshot can take longer than `until` waits.
  while (!existsSync(HEAP_FILE) && isAlive(pid)) await sleep(50);
  return JSON.parse(readFileSync(HEAP_FILE, "utf8"));
}
