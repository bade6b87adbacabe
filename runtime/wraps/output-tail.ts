// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it reads a terminal's control sequences
import { LIMITS } from "../base/limits.ts";
import type { OutputName } from "../protocol/attach.ts";
import { TerminalModes } from "./terminal-modes.ts";

export interface Printed {
  stream: OutputName;
  bytes: Buffer;
}

/** Questions to a terminal. It would answer a repeated one, and the program would take that for typing. */
const QUESTIONS =
  /\x1b\[(?:[>=]?0?c|\??\d+n|\?u|>0?q|\??\d+\$p|1\dt)|\x1b\][\d;]+\?(?:\x07|\x1b\\)|\x1bP[+$]q[^\x1b]*\x1b\\/g;

/** Small writes are joined up to this size, so that a spinner does not make a piece of each frame. */
const PIECE_BYTES = 4096;
/** What a piece takes beside its bytes. */
const PIECE_COST = 64;

/** The latest output of a wrapped program. */
export class OutputTail {
  readonly #pieces: Printed[] = [];
  /** As they were before the first piece. */
  readonly #modes = new TerminalModes();
  #bytes = 0;

  add({ stream, bytes }: Printed): void {
    const last = this.#pieces.at(-1);
    const joins = last?.stream === stream && last.bytes.length < PIECE_BYTES;
    if (joins) last.bytes = Buffer.concat([last.bytes, bytes]);
    else this.#pieces.push({ stream, bytes });
    this.#bytes += bytes.length + (joins ? 0 : PIECE_COST);
  }

  dropOldest(): void {
    while (this.#bytes > LIMITS.wrap_tail_bytes) {
      const { stream, bytes } = this.#pieces.shift() as Printed;
      this.#bytes -= bytes.length + PIECE_COST;
      if (stream === "terminal") this.#modes.follow(bytes);
    }
  }

  /** Just as it was printed. */
  get exact(): readonly Printed[] {
    return this.#pieces;
  }

  /** For a terminal that comes later. */
  get replay(): Printed[] {
    const withoutQuestions = (bytes: Buffer): Buffer =>
      Buffer.from(bytes.toString("latin1").replace(QUESTIONS, ""), "latin1");
    return [
      { stream: "terminal", bytes: Buffer.from(this.#modes.entering) },
      ...this.#pieces.map(({ stream, bytes }) => ({
        stream,
        bytes: stream === "terminal" ? withoutQuestions(bytes) : bytes,
      })),
    ];
  }
}
