// Joins this process's streams, keys and signals to a wrapped program.
import { EventEmitter, once } from "node:events";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { text as readText } from "node:stream/consumers";
import WebSocket from "ws";
import {
  FORWARDED_SIGNALS,
  frameOf,
  RUN_ENDED,
  readFrame,
  type ViewerMessage,
} from "../../../runtime/protocol/attach.ts";
import { Home } from "../../home.ts";
import type { LocalTerminal } from "./local-terminal.ts";

export const DETACH_KEY = "Ctrl-\\";
/** That key as a terminal sends it: plainly, and in the two modes in which programs have modifiers reported. */
const DETACH_SEQUENCES = ["\x1c", "\x1b[92;5u", "\x1b[92;5:1u", "\x1b[27;5;92~"];
const NO_SUCH_RUN = 404;

/** `lost`: the connection ended before the program did. A signal ends an attachment and leaves the program running. */
export type Parting = "ended" | "detached" | "lost";

export class Attachment implements Disposable {
  readonly #socket: WebSocket;
  readonly #terminal: LocalTerminal;
  readonly #parting = Promise.withResolvers<Parting>();
  readonly #answers = new EventEmitter<{ taken: [] }>();
  readonly #fullOutputs = new Set<Writable>();
  readonly #cleanup = new DisposableStack();

  /** The starter has all of the program's streams, and the program ends with it. Any other has its terminal. */
  constructor(plan: string, terminal: LocalTerminal, isStarter: boolean) {
    const home = new Home();
    const address = new URL(`/attach?plan=${plan}${isStarter ? "&starter" : ""}`, home.daemon()?.url);
    const headers = { authorization: `Bearer ${home.operatorToken()}` };
    const { resolve, reject } = this.#parting;
    this.#terminal = terminal;
    this.#socket = new WebSocket(address, { headers, perMessageDeflate: false })
      .on("error", () => {})
      .on("close", () => resolve("lost"))
      .on("unexpected-response", async (_, response) => {
        if (response.statusCode === NO_SUCH_RUN) resolve("ended");
        else reject(new Error(await readText(response).catch(String)));
      })
      .on("open", () => (isStarter ? this.#beginAsStarter() : this.#beginAsViewer()))
      .on("message", (data: Buffer, isBinary) => {
        if (isBinary) this.#show(data);
        else if (data.toString() === RUN_ENDED) resolve("ended");
        else this.#answers.emit("taken");
      });
  }

  get parting(): Promise<Parting> {
    return this.#parting.promise;
  }

  [Symbol.dispose](): void {
    this.#cleanup.dispose();
    this.#socket.terminate();
  }

  #beginAsStarter(): void {
    for (const signal of FORWARDED_SIGNALS)
      this.#on(process, signal, () => this.#send({ type: "signal", signal }));
    for (const stream of ["stdout", "stderr"] as const)
      process[stream].removeAllListeners("error").on("error", () => {
        this.#send({ type: "output_closed", stream });
        this.#noteRoomIn(process[stream]);
      });
    this.#followSize(false);
    const keys = this.#terminal.takeKeys();
    if (keys) void this.#forward(keys, "terminal");
    if (!process.stdin.isTTY)
      void this.#forward(process.stdin, "stdin").then(() => this.#send({ type: "input_ended" }));
  }

  #beginAsViewer(): void {
    for (const signal of FORWARDED_SIGNALS)
      this.#on(process, signal, () => {
        process.exitCode = 128 + constants.signals[signal];
        this.#parting.resolve("detached");
      });
    this.#followSize(true);
    const keys = process.stdin.isTTY ? this.#terminal.takeKeys() : process.stdin;
    const detaches = (bytes: Buffer): boolean => DETACH_SEQUENCES.some((it) => bytes.includes(it));
    if (keys) void this.#forward(keys, "terminal", detaches);
  }

  #followSize(redraws: boolean): void {
    const { screen } = this.#terminal;
    if (!screen) return;
    this.#send({ type: "size", ...this.#terminal.size, redraws });
    this.#on(screen, "resize", () => this.#send({ type: "size", ...this.#terminal.size }));
  }

  /** Never rejects. Piped input is sent a piece at a time. Keys never wait, so that Ctrl-C always gets through. */
  async #forward(
    input: Readable,
    stream: "terminal" | "stdin",
    detaches?: (bytes: Buffer) => boolean,
  ): Promise<void> {
    const isTyped = "isTTY" in input;
    if (!isTyped) this.#cleanup.defer(() => void input.destroy());
    try {
      for await (const bytes of input.iterator({ destroyOnReturn: false })) {
        if (detaches?.(bytes)) return this.#parting.resolve("detached");
        this.#socket.send(frameOf(stream, bytes));
        if (!isTyped) await once(this.#answers, "taken");
      }
    } catch {
      // Input that cannot be read has ended.
    }
  }

  #show(frame: Buffer): void {
    const { stream, bytes } = readFrame(frame);
    if (this.#cleanup.disposed) return;
    const output = this.#terminal.outputFor(stream, bytes);
    if (output.write(bytes) || !output.writableNeedDrain || this.#fullOutputs.has(output)) return;
    this.#fullOutputs.add(output);
    this.#socket.pause();
    output.once("drain", () => this.#noteRoomIn(output));
  }

  #noteRoomIn(output: Writable): void {
    this.#fullOutputs.delete(output);
    if (this.#fullOutputs.size === 0) this.#socket.resume();
  }

  #send(message: ViewerMessage): void {
    this.#socket.send(JSON.stringify(message));
  }

  #on(emitter: NodeJS.EventEmitter, event: string, listener: () => void): void {
    emitter.on(event, listener);
    this.#cleanup.defer(() => void emitter.off(event, listener));
  }
}
