import { SANDBOX_LIMITS } from "../base/limits.ts";

const HALF = SANDBOX_LIMITS.command_output_bytes / 2;

/**
 * Keeps the start and the end of a program's output, which say the most, and drops the middle of a long one.
 */
export class CapturedOutput {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #tailBytes = 0;
  #bytes = 0;

  /** All that was printed, kept or not. */
  get bytes(): number {
    return this.#bytes;
  }

  get isTruncated(): boolean {
    return this.#bytes > 2 * HALF;
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, HALF - this.#bytes);
    this.#bytes += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    while (this.#tailBytes - (this.#tail[0]?.length ?? 0) >= HALF)
      this.#tailBytes -= this.#tail.shift()?.length ?? 0;
  }

  toString(): string {
    if (!this.isTruncated) return Buffer.concat([...this.#head, ...this.#tail]).toString();
    const gap = `\n[${this.#bytes - 2 * HALF} bytes left out]\n`;
    return Buffer.concat(this.#head) + gap + Buffer.concat(this.#tail).subarray(-HALF);
  }
}
