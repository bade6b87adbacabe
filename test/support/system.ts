import { execFile } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export const ROOT = join(import.meta.dirname, "../..");
export const LAUNCHER = join(ROOT, "src/launcher/toolward.js");
/** The arguments with which Node runs the CLI. The flags come from node-snapshot.ts. */
export const CLI_ARGS = [...JSON.parse(process.env.TEST_NODE_FLAGS ?? "[]"), LAUNCHER];

export const SCRATCH_PREFIX = "toolward-test-";

/** A folder that lasts for this test, holding `files` by relative path. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), SCRATCH_PREFIX)));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/**
 * Runs the CLI. Resolves with `{code, stdout, stderr}`, and `json` if the output parses.
 * `.child` is the process.
 */
export function runCli(args, { stdin = "", ...options } = {}) {
  const { promise, resolve } = Promise.withResolvers();
  const child = execFile(
    process.execPath,
    [...CLI_ARGS, ...args],
    { maxBuffer: 2 ** 28, ...options },
    (_, stdout, stderr) =>
      resolve({
        code: child.exitCode,
        stdout,
        stderr,
        get json() {
          return JSON.parse(stdout);
        },
      }),
  );
  child.stdin.on("error", () => {}).end(stdin);
  return Object.assign(promise, { child });
}

/** A process that has ended and not been reaped counts as dead. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch {
    return false;
  }
}

/** A `sleep` that can be told from all others on the machine, and a count of those that are running. */
export function markedSleep() {
  const seconds = `600.${Math.floor(Math.random() * 1e9)}`;
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "latin1");
    } catch {
      return "";
    }
  };
  const pids = () => readdirSync("/proc").filter((pid) => commandOf(pid) === `sleep\0${seconds}\0`);
  return {
    sleep: `sleep ${seconds}`,
    count: () => pids().length,
    wake() {
      for (const pid of pids()) process.kill(Number(pid));
    },
  };
}
