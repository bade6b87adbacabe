import type { Readable } from "node:stream";
import type { TerminalOrder, TerminalSize, TerminalTerms } from "../../sandbox/contract/terminal.ts";
import type { ProcessHandle } from "../../sandbox/process/launcher.ts";
import type { OutputName, StreamName, ViewerMessage } from "../protocol/attach.ts";
import { KeptScreen } from "../screens/kept-screen.ts";
import { OutputTail, type Printed } from "./output-tail.ts";

export interface Viewer {
  show(printed: Printed): void;
  /** Whether it has so much left to read that the program must wait. Call `flow` when that changes. */
  readonly isBehind: boolean;
}

/** A program notices a change of size only if it lasts a moment. */
const REDRAW_MS = 100;

/** Some programs give up if nobody answers these: where the cursor is, and what the terminal can do. */
const ANSWERS = { "\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?1;2c" };

/** The screen on which a program without a terminal is shown. */
const SIZE_FOR_PIPES = { columns: 120, rows: 40 };

/** Joins a wrapped program's streams to those who watch it. With no viewer, it runs on, and its latest output is kept. */
export class ProgramStreams {
  readonly tail = new OutputTail();
  readonly screen: KeptScreen;
  readonly viewers = new Set<Viewer>();
  /** Both are let go once the program has ended. */
  #handle: ProcessHandle | undefined;
  #outputs: Partial<Record<OutputName, Readable | null | undefined>>;
  #awaitsStarter: boolean;
  #redraw: NodeJS.Timeout | undefined;

  /** `awaitsStarter`: none of its output may be dropped before the terminal that started it has come. */
  constructor(handle: ProcessHandle, awaitsStarter: boolean, terminal: TerminalTerms | undefined) {
    this.screen = new KeptScreen(terminal ?? SIZE_FOR_PIPES, {
      hasPipes: !terminal?.streams.includes("stdout") || !terminal.streams.includes("stderr"),
    });
    this.#handle = handle;
    this.#awaitsStarter = awaitsStarter;
    this.#outputs = { terminal: handle.channel, stdout: handle.stdout, stderr: handle.stderr };
    for (const [name, stream] of Object.entries(this.#outputs))
      stream?.on("data", (bytes: Buffer) => this.#spread({ stream: name as OutputName, bytes }));
    void handle.ended.then(() => this.flow());
  }

  add(viewer: Viewer, isStarter: boolean): void {
    for (const printed of isStarter ? this.tail.exact : this.tail.replay) viewer.show(printed);
    this.viewers.add(viewer);
    if (isStarter) this.#awaitsStarter = false;
    this.flow();
  }

  remove(viewer: Viewer): void {
    this.viewers.delete(viewer);
    this.flow();
  }

  /** What an ended program has left in its pipes is read at once, so that no viewer can hold up its end. */
  flow(): void {
    const mustWait =
      this.#handle?.isRunning && (this.#awaitsStarter || this.viewers.values().some((it) => it.isBehind));
    for (const stream of Object.values(this.#outputs)) stream?.[mustWait ? "pause" : "resume"]();
  }

  /** Calls `taken` when there is room for more. Input that the program can no longer take is dropped. */
  write(stream: StreamName | undefined, bytes: Buffer, taken: () => void): void {
    const stdin = this.#handle?.stdin;
    if (stream === "terminal") this.#order({ keys_base64: bytes.toString("base64") }, taken);
    else if (stream === "stdin" && stdin?.writable) stdin.write(bytes, () => taken());
    else taken();
  }

  obey(message: ViewerMessage): void {
    const handle = this.#handle;
    if (!handle) return;
    if (message.type === "size") this.#resize(message, message.redraws);
    else if (message.type === "input_ended") handle.stdin?.end();
    else if (message.type === "output_closed") this.#outputs[message.stream]?.destroy();
    else if (handle.channel) this.#order({ signal: message.signal });
    else handle.terminate(message.signal);
  }

  /** Call it when nothing more will be printed. The latest output and the last screen can still be read. */
  end(): void {
    this.screen.end();
    this.#handle = undefined;
    this.#outputs = {};
  }

  #spread(printed: Printed): void {
    this.tail.add(printed);
    this.screen.print(printed.bytes);
    if (!this.#awaitsStarter) this.tail.dropOldest();
    for (const viewer of this.viewers) viewer.show(printed);
    const isUnwatched = !this.#awaitsStarter && this.viewers.size === 0;
    if (isUnwatched && printed.stream === "terminal") this.#answer(printed.bytes);
    this.flow();
  }

  #answer(output: Buffer): void {
    if (this.#handle?.channel?.writableNeedDrain) return;
    for (const [question, answer] of Object.entries(ANSWERS))
      if (output.includes(question)) this.#order({ keys_base64: btoa(answer) });
  }

  #resize({ columns, rows }: TerminalSize, redraws = false): void {
    clearTimeout(this.#redraw);
    const size = { columns: redraws ? Math.max(1, columns - 1) : columns, rows };
    this.#order({ size });
    if (this.#handle?.channel) this.screen.resize(size);
    if (redraws) this.#redraw = setTimeout(() => this.#resize({ columns, rows }), REDRAW_MS);
  }

  #order(order: TerminalOrder, taken = (): void => {}): void {
    const channel = this.#handle?.channel;
    if (channel?.writable) channel.write(`${JSON.stringify(order)}\n`, () => taken());
    else taken();
  }
}
