import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { notStarted } from "../base/out-of-resources.ts";
import type { HelperProcess } from "./launcher.ts";
import { takePipes } from "./pipes.ts";

export interface ShellOptions extends Pick<SpawnOptions, "cwd" | "env"> {
  /** All of the program's input. Without it, the caller writes to the child's `stdin`. */
  stdin: string | undefined;
  /** How many sockets the child gets, from descriptor 3 on. */
  channels: number;
}

/**
 * Shell text that runs "$@" and feeds its input through `cat`, so that the program reads from an ordinary
 * pipe. With a named pipe, opening /dev/stdin after the input has ended would wait for a new writer. `cat`
 * runs in the background, so that unread input does not hold the command up.
 */
export const RUN_WITH_PIPED_INPUT =
  'exec 5<&0; { PATH=/usr/bin:/bin:$PATH cat <&5 2>/dev/null & } | (exec "$@" 5<&-); exit $?';

/**
 * Runs a shell script as the leader of a process group. The child's `close` event does not wait for its
 * output pipes. Empty `stdin` becomes /dev/null. Other text arrives on a socket, for `RUN_WITH_PIPED_INPUT`.
 */
export function spawnShell(
  script: string,
  args: string[],
  { stdin, channels, ...options }: ShellOptions,
): ChildProcess {
  // Only Linux needs real pipes: other systems can open a socket as /dev/stdout.
  const pipes = process.platform === "linux" ? takePipes(stdin === undefined ? 3 : 2) : [];
  const [output, errors, input] = pipes;
  using _childEnds = closing([input?.read, output?.write, errors?.write]);
  using ownEnds = closing([input?.write, output?.read, errors?.read]);
  const child = spawn("/bin/sh", ["-c", script, "sh", ...args], {
    ...options,
    stdio: [
      stdin === "" ? "ignore" : (input?.read ?? "pipe"),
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
  if (input) child.stdin = new Socket({ fd: input.write, readable: false });
  if (output) child.stdout = new Socket({ fd: output.read, writable: false });
  if (errors) child.stderr = new Socket({ fd: errors.read, writable: false });
  child.on("exit", () => child.stdin?.destroy());
  if (stdin) child.stdin?.on("error", () => {}).end(stdin);
  return child;
}

/** Starts one of Toolward's own programs, with no input and an empty environment. */
export function spawnHelper(
  path: string,
  args: string[],
  options: Pick<SpawnOptions, "cwd" | "signal">,
): HelperProcess {
  return spawn(path, args, { ...options, env: {}, stdio: ["ignore", "pipe", "pipe"] });
}

function closing(descriptors: (number | undefined)[]): DisposableStack {
  const stack = new DisposableStack();
  for (const fd of descriptors) if (fd !== undefined) stack.adopt(fd, closeSync);
  return stack;
}
