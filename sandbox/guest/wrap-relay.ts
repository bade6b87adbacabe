// Runs in a jail. It starts a wrapped program on a new terminal, and copies bytes between that and the daemon.
import { readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { IPty } from "@lydell/node-pty";
import { CHANNEL_FD, type TerminalOrder, type TerminalTerms } from "../contract/terminal.ts";

const FULL_INPUT_RETRY_MS = 5;
const LAST_OUTPUT_MS = 1000;
const READ_BYTES = 65_536;
const REDIRECTS = { stdin: "</proc/$PPID/fd/0", stdout: ">/proc/$PPID/fd/1", stderr: "2>/proc/$PPID/fd/2" };

const [library = "", terms = "", ...argv] = process.argv.slice(2);
const { columns, rows, streams } = JSON.parse(terms) as TerminalTerms;
const { spawn } = createRequire(library)(library) as typeof import("@lydell/node-pty");

/** A stream that is no terminal is this process's own pipe, so its bytes never pass through here. */
const redirects = Object.entries(REDIRECTS).flatMap(([name, text]) =>
  streams.some((it) => it === name) ? [] : text,
);
const script = `stty iutf8 2>/dev/null; exec "$@" ${redirects.join(" ")}`;
const options = { name: process.env.TERM, cols: columns, rows, encoding: null };
const terminal = spawn("/bin/sh", ["-c", script, "sh", ...argv], options) as IPty & {
  fd: number;
  on(event: "end" | "close", listener: () => void): void;
};
const channel = new Socket({ fd: CHANNEL_FD });
let mayPause_ms = 0;
let isOpen = true;
let typing = Promise.resolve();

function signal(name: NodeJS.Signals): void {
  try {
    process.kill(-terminal.pid, name);
  } catch {
    // It has ended, or does not lead its group yet.
    terminal.kill(name);
  }
}

/** The library's own write would spin while the terminal's input is full, and read no output meanwhile. */
async function type(keys: Buffer): Promise<void> {
  for (let written = 0; isOpen && written < keys.length; ) {
    try {
      written += writeSync(terminal.fd, keys, written);
    } catch (error) {
      if (Object(error).code !== "EAGAIN") return;
      await sleep(FULL_INPUT_RETRY_MS);
    }
  }
}

/** Node takes a hang-up for the end of the output, when more may be left to read. */
function readTheRest(): void {
  try {
    for (let bytes = 1; bytes > 0; ) {
      const buffer = Buffer.alloc(READ_BYTES);
      bytes = readSync(terminal.fd, buffer);
      channel.write(buffer.subarray(0, bytes));
    }
  } catch {
    // A terminal that nobody has open ends with an error.
  }
}

createInterface({ input: channel }).on("line", (line) => {
  const order = JSON.parse(line) as TerminalOrder;
  if ("keys_base64" in order) typing = typing.then(() => type(Buffer.from(order.keys_base64, "base64")));
  else if ("signal" in order) signal(order.signal);
  else if (isOpen) terminal.resize(order.size.columns, order.size.rows);
});

terminal.onData((bytes) => {
  if (!channel.write(bytes) && Date.now() >= mayPause_ms) terminal.pause();
});
channel.on("drain", () => terminal.resume());
terminal.on("end", readTheRest);
terminal.on("close", () => {
  isOpen = false;
});
terminal.onExit(({ exitCode, signal }) => channel.end(() => process.exit(signal ? 128 + signal : exitCode)));

process.on("SIGCHLD", () => {
  // No shell is there to bring back a program that suspends itself at Ctrl-Z.
  signal("SIGCONT");
  // The library drops what is unread soon after an exit.
  mayPause_ms = Date.now() + LAST_OUTPUT_MS;
  terminal.resume();
});
// A terminal's programs expect a hang-up, and an interactive shell ignores any other request to end.
process.on("SIGTERM", () => signal("SIGHUP"));
