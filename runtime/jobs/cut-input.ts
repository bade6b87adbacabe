// A refused call is limited by no budget or queue, so its input must not be able to fill the disk.
import type { Job } from "../store/tables/job.ts";

/** A refused call's input of up to this size is stored whole. */
const REFUSED_INPUT_BYTES = 4096;
const PREFIX_CHARS = 500;

/** What is stored in place of a refused call's input, as JSON; or undefined if the input is small enough to keep. */
export function cutInput({ input, digest }: Job): string | undefined {
  const bytes = Buffer.byteLength(input);
  if (bytes <= REFUSED_INPUT_BYTES) return undefined;
  return JSON.stringify({
    toolward: "This call was refused and its input was large, so only its start was kept.",
    bytes,
    digest,
    prefix: input.slice(0, PREFIX_CHARS).replace(/\p{Surrogate}$/u, ""),
  });
}
