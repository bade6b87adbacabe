import { constants } from "node:os";
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { CodedError } from "../base/coded-error.ts";
import { FairSlots, halfOfTheRest } from "../base/fair-slots.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { OUT_OF_RESOURCES } from "../base/out-of-resources.ts";
import { MAX_TIMER_MS } from "../base/timers.ts";
import type { ExecResult } from "../contract/tool-api.ts";
import type { ExitStatus, LaunchSpec, ProgramStarter } from "./launcher.ts";
import { CapturedOutput } from "./output.ts";
import { type ExceededLimit, watchResources } from "./resource-limits.ts";

export interface Command extends LaunchSpec {
  stdin: string;
  /** Includes the time spent waiting for a slot. */
  timeout_ms?: number | undefined;
  memory_mb: number;
  /** The session whose share of the command slots this one takes. */
  session: string;
  signal: AbortSignal;
  onOutput(text: string): void;
}

/** The command exceeded a limit and was ended. */
export class LimitError extends CodedError<ExceededLimit["code"]> {}

const OUTPUT_TAIL_CHARS = 2000;
const slots = new FairSlots(SANDBOX_LIMITS.commands, halfOfTheRest);

/** Runs a command within its limits. When this settles, nothing that it started is still running. */
export async function runCommand(starter: ProgramStarter, command: Command): Promise<ExecResult> {
  const asked_ms = performance.now();
  using _slot = await waitForSlot(command);
  command.signal.throwIfAborted();
  const program = starter.start(command);
  const [stdout, stderr] = [capture(program.stdout, command), capture(program.stderr, command)];

  let stopped: unknown;
  const stop = (reason: unknown): void => {
    stopped ??= reason;
    program.kill();
  };
  const onAbort = (): void => stop(command.signal.reason);
  command.signal.addEventListener("abort", onAbort);
  const onExceeded = ({ code, why }: ExceededLimit): void => {
    const outputTail = `${stdout}${stderr}`.slice(-OUTPUT_TAIL_CHARS);
    stop(new LimitError(code, `The command ${why}. Its output ended:\n${outputTail}`));
  };
  watchResources(program, command.memory_mb, onExceeded);
  const { command_printed_bytes } = SANDBOX_LIMITS;
  const checkOutput = (): void => {
    if (!stopped && stdout.bytes + stderr.bytes > command_printed_bytes)
      onExceeded({ code: "tool_error", why: `printed more than ${command_printed_bytes} bytes` });
  };
  for (const stream of [program.stdout, program.stderr]) stream?.on("data", checkOutput);
  const { timeout_ms = Infinity } = command;
  const timer = setTimeout(
    () => onExceeded({ code: "timeout", why: `did not finish within ${timeout_ms} ms` }),
    Math.min(Math.max(0, timeout_ms - (performance.now() - asked_ms)), MAX_TIMER_MS),
  );

  try {
    const [status] = await Promise.all([program.ended, program.outputClosed()]);
    if (stopped) throw stopped;
    if (status.jailFailed) throw jailFailure(`${stderr}`.trim() || "it was killed");
    const truncated = stdout.isTruncated || stderr.isTruncated || undefined;
    return {
      exit_code: exitCodeOf(status),
      stdout: `${stdout}`,
      stderr: `${stderr}`,
      truncated,
    };
  } finally {
    clearTimeout(timer);
    command.signal.removeEventListener("abort", onAbort);
  }
}

async function waitForSlot({ session, signal, timeout_ms = Infinity }: Command): Promise<Disposable> {
  const timeout = new AbortController();
  const timer = setTimeout(
    () => {
      const message = `The command did not start within ${timeout_ms} ms: this session's share of the commands that run at once was in use.`;
      timeout.abort(new LimitError("timeout", message));
    },
    Math.min(timeout_ms, MAX_TIMER_MS),
  );
  try {
    return await slots.acquire(session, AbortSignal.any([signal, timeout.signal]));
  } finally {
    clearTimeout(timer);
  }
}

function capture(stream: Readable | null, { onOutput }: Command): CapturedOutput {
  const output = new CapturedOutput();
  const decoder = new StringDecoder();
  stream?.on("data", (chunk: Buffer) => {
    output.add(chunk);
    onOutput(decoder.write(chunk));
  });
  return output;
}

export function jailFailure(stderr: string): Error {
  const isOutOfResources = /EAGAIN|Resource temporarily unavailable|Too many open files|Cannot fork/i.test(
    stderr,
  );
  return new Error(`The jail failed: ${stderr}${isOutOfResources ? `: ${OUT_OF_RESOURCES}.` : ""}`);
}

/** As a shell gives it: 128 plus the number of a signal that ended the program. */
export const exitCodeOf = ({ code, signal }: ExitStatus): number =>
  code ?? 128 + constants.signals[signal as NodeJS.Signals];
