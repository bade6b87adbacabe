import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import pLimit from "p-limit";
import { SANDBOX_LIMITS } from "../limits.ts";
import { hasRoom } from "../stage/disk.ts";
import type { ExecResult } from "../tool-api.ts";
import type { Launcher, Program } from "./jail.ts";
import { Output } from "./output.ts";
import { type Excess, ProcessTree } from "./process-tree.ts";

export interface Command extends Program {
  stdin: string;
  timeout_ms?: number | undefined;
  memory_mb: number;
  /** A folder on the disk that it writes to. */
  disk: string;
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
const turn = pLimit(SANDBOX_LIMITS.commands);

/** Runs a command within its limits. When this settles, nothing that it started is still running. */
export function runCommand(launcher: Launcher, command: Command): Promise<ExecResult> {
  return turn(async () => {
    command.signal.throwIfAborted();
    const child = launcher.start(command);
    const [stdout, stderr] = [capture(child.stdout, command), capture(child.stderr, command)];
    child.stdin?.on("error", () => {}).end(command.stdin);

    const tree = new ProcessTree(child);
    let stopped: unknown;
    const stop = (reason: unknown): void => {
      stopped ??= reason;
      tree.kill();
    };
    const onAbort = (): void => stop(command.signal.reason);
    command.signal.addEventListener("abort", onAbort);
    const started_ms = performance.now();
    const watch = setInterval(() => {
      if (stopped) return stop(stopped);
      const excess = excessOf(command, tree, performance.now() - started_ms);
      if (!excess) return;
      const lastWords = `${stdout}${stderr}`.slice(-LAST_WORDS_CHARS);
      stop(new LimitError(excess.code, `The command ${excess.why}. Its output ended:\n${lastWords}`));
    }, WATCH_MS);
    // What it left in the background ends with it. In a jail the kernel sees to that.
    if (!launcher.isJail) child.on("exit", () => endGroup(child, tree));

    try {
      const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
      if (stopped) throw stopped;
      if (launcher.isJail && !tree.hasReportedExit)
        throw new Error(`The jail failed: ${`${stderr}`.trim() || signal}`);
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
  });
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

/** A process that has left the group may keep the pipes open for ever, so they are given up on. */
function endGroup(child: ChildProcess, tree: ProcessTree): void {
  tree.kill();
  const timer = setTimeout(() => {
    for (const pipe of child.stdio) pipe?.destroy();
  }, LAST_OUTPUT_MS);
  child.on("close", () => clearTimeout(timer));
}

function excessOf(command: Command, tree: ProcessTree, elapsed_ms: number): Excess | undefined {
  const { timeout_ms = Infinity, memory_mb, disk } = command;
  if (elapsed_ms > timeout_ms) return { code: "timeout", why: `did not finish within ${timeout_ms} ms` };
  const excess = tree.excess(memory_mb);
  if (excess || hasRoom(disk)) return excess;
  return { code: "tool_error", why: "was ended because the disk is nearly full" };
}
