import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { FairSlots, halfOfTheRest } from "../base/fair-slots.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { OUT_OF_RESOURCES, startOrExplain } from "../base/out-of-resources.ts";
import type { ExecResult } from "../contract/tool-api.ts";
import type { Launcher, Program } from "./bubblewrap/jail.ts";
import { Output } from "./output.ts";
import { type Excess, ProcessTree } from "./resource-limits.ts";

export interface Command extends Program {
  stdin: string;
  /** Also counts the wait for a slot. */
  timeout_ms?: number | undefined;
  memory_mb: number;
  /** Whose share of the slots it takes. */
  session: string;
  signal: AbortSignal;
  onOutput(text: string): void;
}

/** The command passed a limit and was ended. */
export class LimitError extends Error {
  readonly code: Excess["code"];

  constructor(code: Excess["code"], message: string) {
    super(message);
    this.code = code;
  }
}

const WATCH_MS = 50;
const LAST_OUTPUT_MS = 1000;
const LAST_WORDS_CHARS = 2000;
/** The longest delay that a timer takes. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const slots = new FairSlots(SANDBOX_LIMITS.commands, halfOfTheRest);

/** Runs a command within its limits. When this settles, nothing that it started is still running. */
export async function runCommand(launcher: Launcher, command: Command): Promise<ExecResult> {
  const asked_ms = performance.now();
  using _slot = await waitForSlot(command);
  command.signal.throwIfAborted();
  const child = startOrExplain(() => launcher.start(command));
  const [stdout, stderr] = [capture(child.stdout, command), capture(child.stderr, command)];

  const tree = new ProcessTree(child);
  let stopped: unknown;
  const stop = (reason: unknown): void => {
    stopped ??= reason;
    tree.kill();
  };
  const onAbort = (): void => stop(command.signal.reason);
  command.signal.addEventListener("abort", onAbort);
  const watch = setInterval(() => {
    if (stopped) return stop(stopped);
    const excess = excessOf(command, tree, performance.now() - asked_ms);
    if (!excess) return;
    const lastWords = `${stdout}${stderr}`.slice(-LAST_WORDS_CHARS);
    stop(new LimitError(excess.code, `The command ${excess.why}. Its output ended:\n${lastWords}`));
  }, WATCH_MS);

  try {
    const [code, signal] = await ended(child, launcher.isJail ? undefined : tree);
    if (stopped) throw stopped;
    if (launcher.isJail && !tree.hasReportedExit) throw jailFailure(`${stderr}`.trim() || signal);
    const truncated = stdout.isTruncated || stderr.isTruncated || undefined;
    return {
      exit_code: code ?? 128 + constants.signals[signal],
      stdout: `${stdout}`,
      stderr: `${stderr}`,
      truncated,
    };
  } finally {
    clearInterval(watch);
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
    Math.min(timeout_ms, LONGEST_TIMER_MS),
  );
  try {
    return await slots.acquire(session, AbortSignal.any([signal, timeout.signal]));
  } finally {
    clearTimeout(timer);
  }
}

function capture(stream: Readable | null, { onOutput }: Command): Output {
  const output = new Output();
  const decoder = new StringDecoder();
  stream?.on("data", (chunk: Buffer) => {
    output.add(chunk);
    onOutput(decoder.write(chunk));
  });
  return output;
}

/**
 * Waits for the program's end and the last of its output. What it left in the background ends with it: in a
 * jail the kernel sees to that, and otherwise `group` is killed.
 */
async function ended(child: ChildProcess, group?: ProcessTree): Promise<[number | null, NodeJS.Signals]> {
  const pipes = [child.stdout, child.stderr];
  let giveUp: NodeJS.Timeout | undefined;
  if (group) {
    child.on("exit", () => {
      group.kill();
      // A process that has left the group may keep the pipes open for ever.
      giveUp = setTimeout(() => {
        for (const pipe of [...pipes, ...child.stdio]) pipe?.destroy();
      }, LAST_OUTPUT_MS);
    });
  }
  const [status] = await Promise.all([
    once(child, "close"),
    ...pipes.map((pipe) => pipe && once(pipe, "close")),
  ]);
  clearTimeout(giveUp);
  return status as [number | null, NodeJS.Signals];
}

function jailFailure(said: string): Error {
  const isOutOfResources = /Resource temporarily unavailable|Too many open files/.test(said);
  return new Error(`The jail failed: ${said}${isOutOfResources ? `: ${OUT_OF_RESOURCES}.` : ""}`);
}

function excessOf(command: Command, tree: ProcessTree, elapsed_ms: number): Excess | undefined {
  const { timeout_ms = Infinity, memory_mb } = command;
  if (elapsed_ms > timeout_ms) return { code: "timeout", why: `did not finish within ${timeout_ms} ms` };
  return tree.excess(memory_mb);
}
