// A test runner prints thousands of lines, one at a time. Waking the daemon for each slows both of them down.
import type { Readable } from "node:stream";

/** Most commands print fewer pieces than this, and are never kept waiting. */
const PROMPT_CHUNKS = 50;
const PAUSE_MS = 5;
/** A program that prints this much during a pause could soon fill its pipe, and would then have to wait. */
const FAST_BYTES = 2 ** 14;

/** Lets small pieces of output gather in their pipe, for as long as that holds nothing up. */
export function readInBatches(stream: Readable, ended: Promise<unknown>): void {
  let chunks = 0;
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearTimeout(timer);
    stream.off("data", pause).resume();
  };
  const pause = (chunk: Buffer): void => {
    if (chunk.length >= FAST_BYTES) stop();
    else if (++chunks > PROMPT_CHUNKS && stream.readableLength === 0) {
      stream.pause();
      timer = setTimeout(() => stream.resume(), PAUSE_MS);
    }
  };
  stream.on("data", pause);
  void ended.then(stop);
}
