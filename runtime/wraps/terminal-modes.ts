// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it reads a terminal's control sequences

/** The alternate screen, cursor keys, the mouse, reports of focus and of colours, bracketed paste, and held drawing. */
const OFF_AT_FIRST = [47, 1047, 1049, 1, 1000, 1002, 1003, 1004, 1006, 1015, 2004, 2026, 2031];
/** Wrapping of lines, and the cursor. */
const ON_AT_FIRST = [7, 25];

const PRIVATE_MODE = /\x1b\[\?([\d;]+)([hl])/g;
/** The two ways to have keys reported with their modifiers: kitty's, and xterm's. */
const KEYBOARD_MODE = /\x1b\[(?:([<>])\d*u|>4(?:;(\d))?m)/g;
/** A control sequence or a UTF-8 character of which only the start has come. */
const UNFINISHED =
  /(?:\x1b(?:\[[ -?]*|[\]P_][^\x07\x1b]*\x1b?|[ -/]*)|[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})$/;
const LONGEST_SEQUENCE = 1024;

/** Follows what a program's output switches on in a terminal, so that it can be done again in another, or undone. */
export class TerminalModes {
  /** The private modes that are not as a terminal starts with them. */
  readonly #changed = new Set<number>();
  #kittyKeys = "";
  #xtermKeys = "";
  #unfinished = "";

  follow(output: Buffer): void {
    const text = this.#unfinished + output.toString("latin1");
    this.#unfinished = UNFINISHED.exec(text.slice(-LONGEST_SEQUENCE))?.[0] ?? "";
    for (const [, numbers = "", action] of text.matchAll(PRIVATE_MODE))
      for (const mode of numbers.split(";").map(Number)) {
        if ((action === "h" ? OFF_AT_FIRST : ON_AT_FIRST).includes(mode)) this.#changed.add(mode);
        else this.#changed.delete(mode);
      }
    for (const [sequence, kitty, level = "0"] of text.matchAll(KEYBOARD_MODE)) {
      if (kitty) this.#kittyKeys = kitty === ">" ? sequence : "";
      else this.#xtermKeys = level === "0" ? "" : sequence;
    }
  }

  /** Whether the program draws a screen of its own, which a line of Toolward's would spoil. */
  get isDrawing(): boolean {
    return this.#changed.size > 0;
  }

  /** Whether something else may be written to the terminal now. */
  get isBetweenSequences(): boolean {
    return this.#unfinished === "";
  }

  /** The output that brings a terminal into these modes. */
  get entering(): string {
    const modes = [...this.#changed].map((mode) => `\x1b[?${mode}${ON_AT_FIRST.includes(mode) ? "l" : "h"}`);
    return modes.join("") + this.#kittyKeys + this.#xtermKeys;
  }

  /** The output that takes it out of them. */
  get leaving(): string {
    const modes = [...this.#changed].map((mode) => `\x1b[?${mode}${ON_AT_FIRST.includes(mode) ? "h" : "l"}`);
    return (this.#kittyKeys && "\x1b[<u") + (this.#xtermKeys && "\x1b[>4m") + modes.join("");
  }
}
