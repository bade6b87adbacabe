import { pacer } from "../../sandbox/base/pacer.ts";
import { type GitInput, gitOutside, type RunGit } from "../../sandbox/process/contents/git/run-git.ts";
import { LIMITS } from "../base/limits.ts";

const RECORDS_AT_ONCE = 1000;
const NO_HOOKS = { "core.hooksPath": "/dev/null", "core.fsmonitor": "" };

/** The variable that gives git these settings, and turns hooks off. It is stronger than any file of settings. */
export const settingVariables = (settings: Record<string, string>): Record<string, string> => ({
  GIT_CONFIG_PARAMETERS: Object.entries({ ...settings, ...NO_HOOKS })
    .map(([key, value]) => `'${`${key}=${value}`.replaceAll("'", "'\\''")}'`)
    .join(" "),
});

/** The records of git's output, with one character for each byte. */
export async function recordsOf(output: Buffer, separator = "\n"): Promise<string[]> {
  const records: string[] = [];
  const pace = pacer();
  for (let start = 0, end = output.indexOf(separator); end !== -1; end = output.indexOf(separator, start)) {
    records.push(output.toString("latin1", start, end));
    start = end + 1;
    await pace();
  }
  return records;
}

/** The reverse of `recordsOf`. */
export async function inputOf(records: string[], separator = "\n"): Promise<Buffer> {
  const pieces: Buffer[] = [];
  const pace = pacer();
  for (let start = 0; start < records.length; start += RECORDS_AT_ONCE) {
    pieces.push(
      Buffer.from(records.slice(start, start + RECORDS_AT_ONCE).join(separator) + separator, "latin1"),
    );
    await pace();
  }
  return Buffer.concat(pieces);
}

/** Runs git outside the jail, on the user's repository or on a git folder that the daemon has made. */
export class Git {
  readonly #run: RunGit;
  readonly #workspace: string;
  readonly #cwd: string;
  readonly #env: Record<string, string>;

  constructor(workspace: string, cwd: string, env: Record<string, string>) {
    this.#run = gitOutside(workspace);
    this.#workspace = workspace;
    this.#cwd = cwd;
    this.#env = { GIT_NO_REPLACE_OBJECTS: "1", ...env };
  }

  with(env: Record<string, string>, cwd = this.#cwd): Git {
    return new Git(this.#workspace, cwd, { ...this.#env, ...env });
  }

  /** `emptyCode` is an exit code that means "nothing found". */
  run(args: string[], input?: GitInput, emptyCode?: number): Promise<Buffer> {
    const timeout_ms = LIMITS.commits_timeout_ms;
    return this.#run(args, { cwd: this.#cwd, env: this.#env, input, emptyCode, timeout_ms });
  }

  async text(args: string[], input?: Buffer): Promise<string> {
    return `${await this.run(args, input)}`.trimEnd();
  }

  async lines(args: string[], input?: Buffer): Promise<string[]> {
    return recordsOf(await this.run(args, input));
  }

  /** For a command that is given `-z`. */
  async fields(args: string[], input?: Buffer, emptyCode?: number): Promise<string[]> {
    return recordsOf(await this.run(args, input, emptyCode), "\0");
  }

  /** Undefined if the name stands for no commit. */
  async commitOf(name: string): Promise<string | undefined> {
    const args = ["rev-parse", "--quiet", "--verify", `${name}^{commit}`];
    return `${await this.run(args, undefined, 1)}`.trimEnd() || undefined;
  }
}
