// The daemon's own runs of git, outside any jail. A repository's config can name programs, so only plumbing is used
// here, and nothing that reads an index or a working file is run on a config that the daemon did not write.
import { execFile } from "node:child_process";
import { delimiter, isAbsolute } from "node:path";
import { SANDBOX_LIMITS } from "../../../base/limits.ts";
import { isWithin } from "../../../files/tree/paths.ts";

/** The variables that decide which settings and which repository the user's git finds. */
const USER_VARIABLES =
  /^(HOME|XDG_CONFIG_HOME|SUDO_UID|GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|CEILING_DIRECTORIES|DISCOVERY_ACROSS_FILESYSTEM))$/;
/** A partial clone would otherwise fetch a missing object, with the programs that its config names. */
const NO_FETCH = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };

export interface GitRun {
  cwd: string;
  env?: Record<string, string>;
  input?: Buffer;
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
  return (args, { cwd, env, input, emptyCode }) =>
    new Promise((resolve, reject) => {
      const [maxBuffer, timeout] = [SANDBOX_LIMITS.git_output_bytes, SANDBOX_LIMITS.git_timeout_ms];
      const options = { cwd, env: { ...user, ...NO_FETCH, PATH, LC_ALL: "C", ...env }, maxBuffer, timeout };
      const child = execFile("git", args, { ...options, encoding: "buffer" }, (error, stdout, stderr) => {
        if (!error || error.code === emptyCode) return resolve(stdout);
        const cause = error.killed ? `git ${args[0]} took more than ${timeout} ms` : error.message;
        reject(new Error(`${stderr}`.trim().split("\n")[0] || cause));
      });
      child.stdin?.on("error", () => {}).end(input);
    });
}
