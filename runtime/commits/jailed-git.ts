import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { eachPaced } from "../../sandbox/base/paced.ts";
import { eachFile } from "../../sandbox/files/disk/disk.ts";
import { onDisk, parentOf, shown, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { readOutput } from "../../sandbox/process/contents/git/run-git.ts";
import { CapturedOutput } from "../../sandbox/process/output.ts";
import { watchResources } from "../../sandbox/process/resource-limits.ts";
import type { TemporaryJail } from "../../sandbox/process/temporary-jail.ts";
import { LIMITS } from "../base/limits.ts";
import { inputOf, recordsOf } from "./git.ts";
import { type History, makeGitFolder } from "./git-folder.ts";
import type { GitFiles } from "./staged-git.ts";

export interface Refs {
  /** The id at which each branch is, by its name. */
  branches: Map<string, string>;
  /** No branch means that HEAD is detached, and no id that its branch is unborn. */
  head: { branch?: string; id?: string };
  /** What git said of refs that it cannot read. */
  complaint: string;
}

const MOUNTED_AT = "/stage";
const ENV = { GIT_DIR: ".", GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
const LIST_REFS = `git for-each-ref --format='%(objectname) %(refname) %(symref)' --count=${LIMITS.plan_refs + 1} refs/heads || exit
  echo "$(git rev-parse --quiet --verify HEAD) HEAD $(git symbolic-ref --quiet HEAD)"`;
const REF_LINE = /^([0-9a-f]{40}|[0-9a-f]{64}|) (?:refs\/heads\/([^ ]+)|HEAD) (?:refs\/heads\/)?([^ ]*)$/;
const PACK =
  "git rev-list --objects --ignore-missing --stdin | git pack-objects --quiet --stdout --delta-base-offset";

const TABLES = "reftable/tables.list";

/** The user's git may since have merged tables that the plan's list names. The plan's own refs are in the others. */
async function dropMissingTables(list: string, files: GitFiles): Promise<void> {
  const tables = await recordsOf(await readFile(list));
  await writeFile(list, await inputOf(tables.filter((name) => files.has(`reftable/${name}`))));
}

/**
 * Runs git in a jail of its own, on git folders that hold only a stage's refs and objects. It is the only git that
 * reads those, and what it gives is checked before it is used.
 */
export class JailedGit {
  readonly #temporary: TemporaryJail;
  readonly #history: History;
  readonly #memory_mb: number;

  constructor(temporary: TemporaryJail, history: History, memory_mb: number) {
    this.#temporary = temporary;
    this.#history = history;
    this.#memory_mb = memory_mb;
  }

  /** Makes a git folder of these files, by the name `side`, and reads its refs. */
  async refsOf(side: "now" | "before", files: GitFiles): Promise<Refs> {
    const folder = join(this.#temporary.folder, side);
    const parents = new Set<TreePath>();
    await eachPaced(files.keys(), (name) => parents.add(parentOf(name)));
    await makeGitFolder(folder, this.#history, parents.has("reftable"));
    await writeFile(join(folder, "HEAD"), "ref: refs/heads/.invalid\n");
    await eachFile(parents, (parent) => mkdir(onDisk(folder, parent), { recursive: true }));
    await eachFile(files, ([name, put]) => put(onDisk(folder, name)));
    if (files.has(TABLES)) await dropMissingTables(join(folder, TABLES), files);

    const [output, complaint] = await this.#run(side, LIST_REFS, Buffer.of(), readOutput);
    const refs: Refs = { branches: new Map(), head: {}, complaint };
    await eachPaced(await recordsOf(output), (line) => {
      const [, id, name, target] = REF_LINE.exec(line) ?? [];
      if (id === undefined) return;
      if (!name) refs.head = { id: id || undefined, branch: target ? shown(target) : undefined };
      else if (id && !target) refs.branches.set(shown(name), id);
    });
    if (refs.branches.size > LIMITS.plan_refs)
      throw new Error(`it has more than ${LIMITS.plan_refs} branches`);
    return refs;
  }

  /** Hands `receive` a pack of what `revisions` name, as `git rev-list` takes them, in the folder "now". */
  async pack(revisions: Buffer, receive: (pack: Readable) => Promise<void>): Promise<void> {
    await this.#run("now", PACK, revisions, receive);
  }

  /** Gives what `read` made of the output, and the first line of git's messages. */
  async #run<Result>(
    side: string,
    script: string,
    input: Buffer,
    read: (output: Readable) => Promise<Result>,
  ): Promise<[Result, string]> {
    const { jail, folder } = this.#temporary;
    const mount = { at: MOUNTED_AT, folder: join(folder, side), writable: false };
    const confinement = { mount, read_paths: this.#history.object_folders };
    const program = jail.start({ argv: ["sh", "-c", script], cwd: ".", env: ENV, confinement });
    const stderr = new CapturedOutput();
    program.stderr?.on("data", (chunk: Buffer) => stderr.add(chunk));
    program.stdin?.on("error", () => {}).end(input);

    let exceeded: string | undefined;
    const stop = (why: string): void => {
      exceeded ??= `git ${why}`;
      program.kill();
    };
    watchResources(program, this.#memory_mb, ({ why }) => stop(why));
    const timeout_ms = LIMITS.commits_timeout_ms;
    const timer = setTimeout(() => stop(`took more than ${timeout_ms} ms`), timeout_ms);
    const [result] = await Promise.allSettled([read(program.stdout as Readable)]);
    if (result.status === "rejected") program.kill();
    program.stdout?.resume();
    const [{ code }] = await Promise.all([program.ended, program.outputClosed()]);
    clearTimeout(timer);

    const [message = ""] = `${stderr}`.trim().split("\n");
    if (result.status === "fulfilled" && code === 0) return [result.value, message];
    if (result.status === "rejected" && !exceeded && !message) throw result.reason;
    throw new Error(exceeded ?? (message || `git failed with exit code ${code}`));
  }
}
