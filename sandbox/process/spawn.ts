import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { notStarted, startOrExplain } from "../base/out-of-resources.ts";
import type { PipeSupply } from "./pipes.ts";

export interface LeaderOptions extends Pick<SpawnOptions, "cwd" | "env"> {
  /** How many sockets the child gets, from descriptor 3 on. Its stdin is one too. */
  channels: number;
  /** Without them, its stdout and stderr are sockets. */
  pipes?: PipeSupply;
}

/** Put before a command, it makes one stream of the program's two, so that its lines keep their order. */
export const WITH_ONE_STREAM = ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh"];

/**
 * Shell text that runs "$@" with no input, or with the input that arrives on a descriptor. That goes through
 * `cat`, so that the program reads from an ordinary pipe, which it can open as /dev/stdin. `cat` runs in the
 * background, so that unread input does not hold the command up.
 * `isQuiet`: the shell does not report a signal that ends the command.
 */
export function runArguments(input_fd: number, hasInput: boolean, isQuiet = false): string {
  const [quiet, errors] = isQuiet ? ["exec 9>&2 2>/dev/null; ", " 2>&9 9>&-"] : ["", ""];
  const run = `exec "$@" ${input_fd}<&-${errors}`;
  return hasInput
    ? `${quiet}{ PATH=/usr/bin:/bin:$PATH cat <&${input_fd} 2>/dev/null & } | (${run}); exit $?`
    : `${quiet}(${run} </dev/null); exit $?`;
}

/** Starts the leader of a new process group. The child's `close` event does not wait for real pipes. */
export function spawnLeader(argv: string[], options: LeaderOptions): ChildProcess {
  return startOrExplain(() => spawnDetached(argv, options));
}

function spawnDetached(
  [file = "", ...args]: string[],
  { channels, pipes, ...options }: LeaderOptions,
): ChildProcess {
  // Only Linux needs real pipes: other systems can open a socket as /dev/stdout.
  const [output, errors] = (process.platform === "linux" && pipes?.take(2)) || [];
  using _childEnds = closing([output?.write, errors?.write]);
  using ownEnds = closing([output?.read, errors?.read]);
  const child = spawn(file, args, {
    ...options,
    stdio: [
      "pipe",
      output?.write ?? "pipe",
      errors?.write ?? "pipe",
      ...Array<"pipe">(channels).fill("pipe"),
    ],
    detached: true,
  });
  if (child.pid === undefined) {
    // Node reports the cause later, in an `error` event that would crash the daemon without a listener.
    child.on("error", () => {});
    throw notStarted();
  }
  ownEnds.move();
  if (output) child.stdout = new Socket({ fd: output.read, writable: false });
  if (errors) child.stderr = new Socket({ fd: errors.read, writable: false });
  // A child may end without reading what it is sent.
  for (const socket of child.stdio) socket?.on("error", () => {});
  return child;
}

function closing(descriptors: (number | undefined)[]): DisposableStack {
  const stack = new DisposableStack();
  for (const fd of descriptors) if (fd !== undefined) stack.adopt(fd, closeSync);
  return stack;
}
