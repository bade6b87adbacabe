// Asks the common programs for their versions, outside a jail and inside one.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { ellipsized } from "../../../runtime/base/ellipsized.ts";
import { messageOf } from "../../../runtime/base/errors.ts";
import type { Machine } from "../../../runtime/config/machine.ts";
import type { ExecResult } from "../../../sandbox/contract/tool-api.ts";
import { isWithin } from "../../../sandbox/files/tree/paths.ts";
import { type DoctorCheck, outputOf, PROGRAM_TIMEOUT_MS } from "./check.ts";

const PROGRAMS = [
  ...["bash", "git", "make", "cc", "node", "npm", "pnpm", "yarn", "bun", "deno"],
  ...["python3", "python", "pip", "uv", "cargo", "rustc", "go", "java", "ruby", "php"],
];
const VERSION_ARGUMENTS: Record<string, string> = { go: "version", java: "-version" };
const VENV_PYTHON = ".venv/bin/python";
const PROGRAMS_AT_ONCE = 2;
const MAX_LINE_CHARS = 200;

/**
 * Prints a program's path, and runs it. It runs in the root folder, since a project's settings can make a version
 * manager run the project's code. The variables keep a manager from downloading a program that it lacks.
 */
const ASK = 'cd / && command -v "$0" && COREPACK_ENABLE_NETWORK=0 RUSTUP_AUTO_INSTALL=0 exec "$0" "$1"';

type Output = Pick<ExecResult, "exit_code" | "stdout" | "stderr">;
type Runner = (argv: string[]) => Promise<Output>;

interface Answer {
  /** Empty if the program was not found. */
  path: string;
  hasRun: boolean;
  /** The version, or the error. */
  line: string;
}

async function ask(run: Runner, program: string): Promise<Answer> {
  try {
    const { exit_code, stdout, stderr } = await run([
      "/bin/sh",
      "-c",
      ASK,
      program,
      VERSION_ARGUMENTS[program] ?? "--version",
    ]);
    const [path = "", ...printed] = stdout.split("\n");
    // Java first repeats the options that variables give it.
    const lines = [...printed, ...stderr.split("\n")].filter((it) => it.trim() && !it.includes("Picked up "));
    const line = ellipsized(lines[0] ?? `exit code ${exit_code}`, MAX_LINE_CHARS);
    return { path, hasRun: exit_code === 0, line };
  } catch (error) {
    return { path: program, hasRun: false, line: ellipsized(messageOf(error), MAX_LINE_CHARS) };
  }
}

const runOutside: Runner = ([file = "", ...args]) =>
  new Promise((resolve) => {
    const options = { timeout: PROGRAM_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    execFile(file, args, options, (error, stdout, stderr) =>
      resolve({ exit_code: error ? 1 : 0, stdout, stderr }),
    ).stdin?.end();
  });

const NEEDS = "Add the folders that it reads to jail.read_paths, and the variables that it needs to jail.env";

/** What differs, and the remedy. */
function differenceOf(outside: Answer, inside: Answer): string | undefined {
  if (inside.hasRun && inside.line === outside.line) return undefined;
  if (!inside.path || (inside.hasRun && inside.path !== outside.path)) {
    const found = inside.path ? `runs ${inside.path} (${inside.line})` : "has none";
    return `yours is ${outside.path} (${outside.line}), but the jail ${found}. Move it out of the Toolward home if it lies there, or else add ${dirname(outside.path)} to jail.read_paths`;
  }
  return `${outside.path} says "${outside.line}", but in the jail it ${inside.hasRun ? "says" : "fails with"} "${inside.line}". ${NEEDS}`;
}

export async function comparePrograms(machine: Machine, folder: string): Promise<DoctorCheck[]> {
  // `doctor` may be run anywhere, and a jail that had such a folder as its workspace would hide no difference.
  const workspace = [homedir(), tmpdir()].some((it) => isWithin(folder, it)) ? undefined : folder;
  await using test = await machine.openTemporaryJail(workspace);
  const mount = workspace ? { at: workspace, folder: workspace, writable: false } : undefined;
  const runInside: Runner = (argv) => outputOf(test.jail, argv, mount);

  const results = await pLimit(PROGRAMS_AT_ONCE).map(PROGRAMS, async (program) => {
    const outside = await ask(runOutside, program);
    return outside.hasRun
      ? [{ program, difference: differenceOf(outside, await ask(runInside, program)) }]
      : [];
  });
  // The workspace's own Python is run only in the jail.
  if (workspace && existsSync(join(workspace, VENV_PYTHON))) {
    const { hasRun, line } = await ask(runInside, join(workspace, VENV_PYTHON));
    const difference = `it fails in the jail (${line}). Add the Python that it was made from to jail.read_paths`;
    results.push([{ program: VENV_PYTHON, difference: hasRun ? undefined : difference }]);
  }

  const same = results.flat().flatMap(({ program, difference }) => (difference ? [] : program));
  return [
    { name: "jail: programs", result: "ok", detail: `as outside: ${same.join(" ") || "none"}` },
    ...results
      .flat()
      .flatMap(({ program, difference }): DoctorCheck[] =>
        difference ? [{ name: `jail: ${program}`, result: "warn", detail: difference }] : [],
      ),
  ];
}
