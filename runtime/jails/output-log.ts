import { LIMITS } from "../base/limits.ts";

export interface OutputPage {
  output: string;
  next_offset: number;
  /** How much was printed after the offset that was asked for, and is no longer kept. */
  dropped?: number;
  /** There is more after this page. */
  more?: true;
}

const isLowSurrogate = (code: number): boolean => code >= 0xdc00 && code <= 0xdfff;

/** The latest output of a background process. An offset counts all the characters that it has ever printed. */
export class OutputLog {
  #text = "";
  #end = 0;
  /** Where the last read ended. */
  #cursor = 0;

  get end(): number {
    return this.#end;
  }

  get keptChars(): number {
    return this.#text.length;
  }

  add(text: string): void {
    this.#text += text;
    this.#end += text.length;
    // It is cut only now and then, so that a small write does not copy all of it.
    if (this.#text.length > 2 * LIMITS.process_kept_chars)
      this.#text = this.#text.slice(-LIMITS.process_kept_chars);
  }

  hasMoreThan(offset = this.#cursor): boolean {
    return this.#end > offset;
  }

  /** The latest output, though none before `offset`. It does not count as read. */
  latest(offset: number): { output: string; offset: number; next_offset: number } {
    const text = this.#text;
    const first = this.#end - text.length;
    let from = Math.min(Math.max(offset - first, text.length - LIMITS.watched_output_chars, 0), text.length);
    if (isLowSurrogate(text.charCodeAt(from))) from++;
    return { output: text.slice(from), offset: first + from, next_offset: this.#end };
  }

  /** Without an offset, it gives what no read has given yet. */
  read(offset = this.#cursor): OutputPage {
    const text = this.#text;
    const first = this.#end - text.length;
    const oldest = Math.max(0, text.length - LIMITS.process_kept_chars);
    let from = Math.min(Math.max(offset - first, oldest), text.length);
    if (isLowSurrogate(text.charCodeAt(from))) from++;
    let to = Math.min(from + LIMITS.process_read_chars, text.length);
    if (isLowSurrogate(text.charCodeAt(to))) to--;
    this.#cursor = Math.max(this.#cursor, first + to);
    return {
      output: text.slice(from, to),
      next_offset: first + to,
      dropped: offset < first + oldest ? first + from - offset : undefined,
      more: to < text.length || undefined,
    };
  }
}
