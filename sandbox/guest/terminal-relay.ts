// Runs in a jail. It starts a program on a new terminal, and copies between that and its own standard streams.
import { createRequire } from "node:module";

const COLUMNS = 120;
const ROWS = 40;
const END_OF_INPUT = "\x04";

const [library = "", file = "", ...args] = process.argv.slice(2);
const { spawn } = createRequire(library)(library) as typeof import("@lydell/node-pty");
const terminal = spawn(file, args, { name: process.env.TERM, cols: COLUMNS, rows: ROWS });

terminal.onData((text) => process.stdout.write(text));
// An exit would drop the output that a full pipe has not taken yet.
terminal.onExit(({ exitCode, signal }) =>
  process.stdout.write("", () => process.exit(signal ? 128 + signal : exitCode)),
);
process.stdin.setEncoding("utf8").on("data", (text: string) => terminal.write(text));
process.stdin.on("end", () => terminal.write(END_OF_INPUT));
// A terminal's programs expect a hang-up, and an interactive shell ignores any other request to end.
process.on("SIGTERM", () => terminal.kill("SIGHUP"));
