import { setTimeout as sleep } from "node:timers/promises";
import { takeWriterLock } from "./database.ts";

const POLL_MS = 20;
const WAIT_MS = 30_000;

/** Runs `work` once no other process holds the lock. If one keeps it, it throws `stuckMessage`. */
export async function withWriterLock<Result>(
  file: string,
  stuckMessage: string,
  work: () => Result | Promise<Result>,
): Promise<Result> {
  for (const deadline_ms = Date.now() + WAIT_MS; Date.now() < deadline_ms; await sleep(POLL_MS)) {
    const lock = takeWriterLock(file);
    if (lock) return Promise.try(work).finally(lock.release);
  }
  throw new Error(stuckMessage);
}
