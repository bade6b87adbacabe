// What the user's own repository adds to the ignore files of a folder. git is never asked about a stage here.
import { lstat, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pacer } from "../../sandbox/base/pacer.ts";
import { IgnoreRules } from "../../sandbox/files/tree/ignore-rules.ts";
import {
  childOf,
  foldersAbove,
  onDisk,
  parentOf,
  shown,
  type TreePath,
} from "../../sandbox/files/tree/paths.ts";
import { mayBeInRepository } from "../../sandbox/process/contents/git/find-repository.ts";
import { gitOutside } from "../../sandbox/process/contents/git/run-git.ts";
import { LIMITS } from "../base/limits.ts";

export interface RepositoryRules {
  /** Those of `info/exclude`, and of the ignore files above the folder. */
  rules: IgnoreRules;
  /** The tracked files in the folder, and the folders that hold them. Undefined if git cannot tell. */
  tracked(): Promise<Set<TreePath> | undefined>;
}

/** Reading the index would otherwise start the program that the repository's config names. */
const LIST_FILES = ["-c", "core.fsmonitor=", "ls-files", "-z"];

/** `folder` is the workspace itself, or the top of a repository inside it. */
export async function repositoryAt(workspace: string, folder: TreePath): Promise<RepositoryRules> {
  const cwd = join(workspace, shown(folder));
  if (!mayBeInRepository(cwd)) return { rules: new IgnoreRules(), tracked: async () => new Set() };
  const git = (args: string[]) => gitOutside(workspace)(args, { cwd }).catch(() => undefined);
  const found = await git(["rev-parse", "--git-path", "info/exclude", "--show-prefix"]);
  const [, exclude, prefix = ""] = /^(.*)\n(.*?)\/?\n$/.exec(found?.toString("latin1") ?? "") ?? [];
  const excluded = exclude ? await readIgnoreFile(resolve(cwd, shown(exclude))) : undefined;
  let tracked: ReturnType<RepositoryRules["tracked"]> | undefined;
  return {
    rules: folder === "" ? await rulesAbove(cwd, prefix, excluded) : new IgnoreRules().with(folder, excluded),
    tracked: () => (tracked ??= git(LIST_FILES).then((names) => names && pathsIn(folder, names))),
  };
}

/** `prefix` leads from the repository's top to the workspace. A workspace that is itself ignored has only its own rules. */
async function rulesAbove(workspace: string, prefix: TreePath, excluded?: Buffer): Promise<IgnoreRules> {
  const folders = prefix === "" ? [] : [...foldersAbove(prefix), prefix];
  const top = resolve(workspace, ...folders.map(() => ".."));
  let rules: IgnoreRules | undefined = new IgnoreRules().with("", excluded);
  for (const folder of folders) {
    const above = parentOf(folder);
    rules = rules
      ?.with(above, await readIgnoreFile(onDisk(top, childOf(above, ".gitignore"))))
      .inside(folder);
  }
  return rules?.rootedAt(prefix) ?? new IgnoreRules();
}

async function readIgnoreFile(file: string | Buffer): Promise<Buffer | undefined> {
  const stats = await lstat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size > LIMITS.file_read_bytes) return undefined;
  return readFile(file).catch(() => undefined);
}

async function pathsIn(folder: TreePath, names: Buffer): Promise<Set<TreePath>> {
  const pace = pacer();
  const paths = new Set([folder]);
  for (let start = 0, end = names.indexOf(0); end !== -1; start = end + 1, end = names.indexOf(0, start)) {
    const file = childOf(folder, names.toString("latin1", start, end));
    for (let path = file; !paths.has(path); path = parentOf(path)) paths.add(path);
    await pace();
  }
  return paths;
}

/** The hash by which the workspace's repository names its objects. Outside one, git uses SHA-1. */
export async function objectFormatOf(workspace: string | undefined): Promise<"sha1" | "sha256"> {
  const asked = gitOutside(workspace)(["rev-parse", "--show-object-format"], { cwd: workspace ?? "/" });
  return `${await asked.catch(() => "")}`.trim() === "sha256" ? "sha256" : "sha1";
}
