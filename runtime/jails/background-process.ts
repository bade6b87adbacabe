import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { exitCodeOf } from "../../sandbox/process/command.ts";
import type { LaunchSpec, ProcessHandle } from "../../sandbox/process/launcher.ts";
import { watchResources } from "../../sandbox/process/resource-limits.ts";
import { LIMITS } from "../base/limits.ts";
import type { JailedProgram } from "./jailed-program.ts";
import { OutputLog } from "./output-log.ts";

/** After the first new output, a read waits this long for the rest of the line or the answer. */
const SETTLE_MS = 30;

/** A program that a job has started, and that runs on after it. */
export class BackgroundProcess {
  readonly output = new OutputLog();
  readonly program: JailedProgram;
  /** Resolves with the exit code, once all of its output is in `output`. */
  readonly ended: Promise<number>;
  /** Why Toolward ended it, if it did. */
  endReason: string | undefined;
  readonly #handle: ProcessHandle;
  readonly #isOperators: boolean;
  readonly #activity = new EventEmitter<{ output: [] }>().setMaxListeners(0);

  /** `isOperators`: its streams are the operator's, so nothing is kept in `output`, and no tool may write to it. */
  constructor(program: JailedProgram, spec: LaunchSpec, memory_mb: number, isOperators: boolean) {
    const handle = program.start(spec);
    this.program = program;
    this.#handle = handle;
    this.#isOperators = isOperators;
    for (const stream of isOperators ? [] : [handle.stdout, handle.stderr])
      stream?.setEncoding("utf8").on("data", (text: string) => this.#addOutput(text));
    watchResources(handle, memory_mb, ({ why }) => void program.end(`it ${why}`));
    this.ended = Promise.all([handle.ended, handle.outputClosed()]).then(([status]) => {
      if (status.jailFailed) this.endReason ??= "its jail ended";
      return exitCodeOf(status);
    });
  }

  /** Resolves when there is output past `offset`, or when the signal aborts. */
  async waitForOutput(offset: number | undefined, signal: AbortSignal): Promise<void> {
    try {
      if (this.output.hasMoreThan(offset)) return;
      await once(this.#activity, "output", { signal });
      await sleep(SETTLE_MS, undefined, { signal });
    } catch {
      // The wait is over.
    }
  }

  write(text: string, endsInput: boolean): void {
    const { stdin } = this.#handle;
    if (this.#isOperators) throw new Error("That is the wrapped program, whose input is the operator's.");
    if (!stdin?.writable) throw new Error("The process takes no more input: its input has been closed.");
    if (stdin.writableLength + Buffer.byteLength(text) > LIMITS.process_unread_bytes)
      throw new Error(
        `The process would have more than ${LIMITS.process_unread_bytes} bytes of input unread. Let it catch up, or put the text in a file.`,
      );
    stdin.write(text);
    if (endsInput) stdin.end();
  }

  /** Asks it to end, and kills it if it does not. */
  async stop(reason: string): Promise<void> {
    if (this.#handle.isRunning) this.endReason ??= reason;
    this.#handle.terminate();
    const grace = setTimeout(() => this.#handle.kill(), LIMITS.process_stop_grace_ms);
    await this.ended;
    clearTimeout(grace);
  }

  #addOutput(text: string): void {
    this.output.add(text);
    this.#activity.emit("output");
    if (this.output.end > LIMITS.process_output_chars)
      void this.program.end(`it printed more than ${LIMITS.process_output_chars} characters`);
  }
}
