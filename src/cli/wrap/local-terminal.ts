// The terminal in which `toolward wrap` or `toolward attach` runs.
import { spawnSync } from "node:child_process";
import { fstatSync, openSync, readFileSync } from "node:fs";
import type { Writable } from "node:stream";
import { isatty, ReadStream, WriteStream } from "node:tty";
import { stripVTControlCharacters } from "node:util";
import type { StreamName } from "../../../runtime/protocol/attach.ts";
import { TerminalModes } from "../../../runtime/wraps/terminal-modes.ts";
import type { TerminalSize, TerminalTerms } from "../../../sandbox/contract/terminal.ts";

export const ALL_STREAMS = ["stdin", "stdout", "stderr"] as const;
const USUAL_SIZE: TerminalSize = { columns: 80, rows: 24 };
const LINE_END_BYTES = 256;
/** It puts the cursor back where the program found it. */
const LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l";

function identityOf(fd: number): string {
  const { dev, ino } = fstatSync(fd);
  return `${dev} ${ino}`;
}

/** A job in the background would be stopped for changing the terminal's settings. */
function isInForeground(): boolean {
  try {
    const fields = readFileSync("/proc/self/stat", "latin1").replace(/^.*\) /s, "");
    const [, , group, , , foreground] = fields.split(" ");
    return foreground === group || foreground === "-1";
  } catch {
    return true;
  }
}

/** A program with a pipe for its input, as a pager has, reads its keys from /dev/tty. */
function openKeyboard(): { fd: number; keys: ReadStream } | undefined {
  if (isatty(0)) return { fd: 0, keys: process.stdin };
  try {
    const fd = isatty(1) ? openSync("/dev/tty", "r") : undefined;
    return fd === undefined ? undefined : { fd, keys: new ReadStream(fd) };
  } catch {
    return undefined;
  }
}

export class LocalTerminal implements Disposable {
  /** Which of this process's streams are a terminal. */
  readonly streams: TerminalTerms["streams"] = ALL_STREAMS.filter((_, fd) => isatty(fd));
  /** Whether output and errors go to one file or pipe, as after `2>&1`. */
  readonly joinsOutput = !isatty(1) && identityOf(1) === identityOf(2);
  readonly modes = new TerminalModes();
  /** Undefined without a terminal. */
  readonly screen: WriteStream | undefined;
  #keys: ReadStream | undefined;
  #isAtLineStart = true;

  constructor() {
    const output = [process.stdout, process.stderr].find(({ isTTY }) => isTTY);
    this.screen = output ?? (isatty(0) ? new WriteStream(0).on("error", () => {}) : undefined);
  }

  get size(): TerminalSize {
    return {
      columns: this.screen?.columns || USUAL_SIZE.columns,
      rows: this.screen?.rows || USUAL_SIZE.rows,
    };
  }

  /** Makes the terminal pass every key on as it is. Undefined if there are no keys to be had. */
  takeKeys(): ReadStream | undefined {
    const keyboard = isInForeground() ? openKeyboard() : undefined;
    if (!keyboard) return undefined;
    this.#keys = keyboard.keys.on("error", () => {}).setRawMode(true);
    // The program's own terminal has turned its line ends already. Where another program shows the output, that needs it.
    if (isatty(1)) spawnSync("stty", ["-opost"], { stdio: [keyboard.fd, "ignore", "ignore"] });
    return this.#keys;
  }

  /** Notes what the program has printed, and gives the stream to write it to. */
  outputFor(stream: StreamName | undefined, bytes: Buffer): Writable {
    const output =
      stream === "stdout" || stream === "stderr" ? process[stream] : (this.screen ?? process.stdout);
    if (output === this.screen) this.modes.follow(bytes);
    const isBesideRemarks =
      output === process.stderr || this.joinsOutput || (output === this.screen && isatty(2));
    if (isBesideRemarks) this.#noteLineEnd(bytes.subarray(-LINE_END_BYTES).toString("latin1"));
    return output;
  }

  /** Prints a line of Toolward's own, on standard error. */
  say(text: string): void {
    const end = isatty(2) ? "\r\n" : "\n";
    process.stderr.write(`${this.#isAtLineStart ? "" : end}${text}${end}`);
    this.#isAtLineStart = true;
  }

  /** Undoes what the program has left switched on, as it must when that was killed or is still running. */
  [Symbol.dispose](): void {
    const { leaving } = this.modes;
    // It also clears what the program has drawn below the cursor.
    if (leaving) this.screen?.write(`\x1b[m${leaving}\x1b[J`);
    this.#keys?.setRawMode(false).destroy();
    this.#noteLineEnd(leaving);
    if (!this.#isAtLineStart) process.stderr.write("\n");
  }

  #noteLineEnd(output: string): void {
    const text = stripVTControlCharacters(output.replaceAll(LEAVE_ALTERNATE_SCREEN, "\n")).replace(
      /\r+$/,
      "",
    );
    if (text) this.#isAtLineStart = text.endsWith("\n");
  }
}
