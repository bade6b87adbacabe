// Finds the processes that must die with the daemon, also those inside its jails.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const DEATH_MS = 60_000;

function readIfThere(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export const childrenOf = (pid) =>
  (readIfThere(`/proc/${pid}/task/${pid}/children`).match(/\d+/g) ?? []).map(Number);

/** The command lines that contain `marker`. */
export const processesWith = (marker) =>
  readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => readIfThere(`/proc/${pid}/cmdline`).replaceAll("\0", " "))
    .filter((command) => command.includes(marker));

/** Call it when the daemon is dead. Resolves with the command lines of the processes that have not died with it. */
export async function leftAfterKill(marker) {
  for (const since = Date.now(); ; await sleep(20)) {
    const left = processesWith(marker);
    if (left.length === 0 || Date.now() - since > DEATH_MS) return left;
  }
}
