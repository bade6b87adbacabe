// The daemon's own runs of git, outside any jail. A repository's config can name programs, so only plumbing is used
// here, and nothing that reads a working file is run on a config that the daemon did not write. Under the user's config
// an index is read only by `ls-files`, and its caller must turn `core.fsmonitor` off.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { delimiter, isAbsolute } from "node:path";
import { Readable } from "node:stream";
import { SANDBOX_LIMITS } from "../../../base/limits.ts";
import { isWithin } from "../../../files/tree/paths.ts";
import { CapturedOutput } from "../../output.ts";

/** The variables that decide which settings and which repository the user's git finds. */
const USER_VARIABLES =
  /^(HOME|XDG_CONFIG_HOME|SUDO_UID|GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM))$/;
/** A partial clone would otherwise fetch a missing object, with the programs that its config names. */
const NO_FETCH = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

/** git reads an open file to its end, even if the daemon is killed meanwhile. */
export type GitInput = Buffer | Readable | FileHandle;

export interface GitRun {
  cwd: string;
  env?: Record<string, string>;
  input?: GitInput;
  timeout_ms?: number;
  /** An exit code that means "nothing found", and is no failure. */
  emptyCode?: number;
}

export type RunGit = (args: string[], run: GitRun) => Promise<Buffer>;

/** Runs the git on the daemon's PATH, but never one in the workspace. A failure has git's own first line. */
export function gitOutside(workspace: string | undefined): RunGit {
  const PATH = `${process.env.PATH ?? ""}${delimiter}/usr/bin`
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !(workspace && isWithin(workspace, folder)))
    .join(delimiter);
  const user = Object.fromEntries(Object.entries(process.env).filter(([name]) => USER_VARIABLES.test(name)));
  return async (args, { cwd, env, input, emptyCode, timeout_ms = SANDBOX_LIMITS.git_timeout_ms }) => {
    // In a process group of its own, git is not killed with the daemon, and so leaves no lock behind.
    const options = { cwd, env: { ...user, ...NO_FETCH, PATH, LC_ALL: "C", ...env }, detached: true };
    const stdin = input && "fd" in input && !(input instanceof Readable) ? input.fd : "pipe";
    const child = spawn("git", args, { ...options, stdio: [stdin, "pipe", "pipe"] });
    const timer = setTimeout(() => child.kill(), timeout_ms);
    try {
      await once(child, "spawn").catch((error) => {
        throw error.code === "ENOENT" && existsSync(cwd) ? new Error("git is not installed") : error;
      });
      const stderr = new CapturedOutput();
      child.stderr?.on("data", (chunk: Buffer) => stderr.add(chunk));
      const pipe = child.stdin?.on("error", () => {});
      if (pipe && input instanceof Readable) input.pipe(pipe);
      else pipe?.end(input);
      const [stdout, [code]] = await Promise.all([
        readOutput(child.stdout as Readable),
        once(child, "close"),
      ]);
      if (code === 0 || code === emptyCode) return stdout;
      const cause = child.killed
        ? `git took more than ${timeout_ms} ms`
        : `git failed with exit code ${code}`;
      throw new Error(`${stderr}`.trim().split("\n")[0] || cause);
    } finally {
      clearTimeout(timer);
      child.kill();
    }
  };
}

/** All that a run of git prints. Throws if that is too much. */
export async function readOutput(stream: Readable): Promise<Buffer> {
  const { git_output_bytes } = SANDBOX_LIMITS;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    bytes += chunk.length;
    if (bytes > git_output_bytes) throw new Error(`git printed more than ${git_output_bytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
