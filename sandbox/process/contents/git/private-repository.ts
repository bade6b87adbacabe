// Makes a git folder for one plan that stands in for a real one. It has the real one's refs, index and settings,
// and borrows its objects, so it is small, and nothing that a program does reaches the real one.
import { existsSync, lstatSync } from "node:fs";
import { cp, mkdir, readdir, readFile, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { withHiddenFilesMarked } from "../../../files/projection/git-index.ts";
import type { HiddenPaths } from "../../../files/tree/hidden.ts";
import { fromText, isWithin } from "../../../files/tree/paths.ts";
import { configText, lastValue, type Setting, settingsOf } from "./config.ts";
import { objectFolders, type Repository } from "./find-repository.ts";
import type { RunGit } from "./run-git.ts";
import { shownSettings } from "./shown-settings.ts";
import { usualFile } from "./user-settings.ts";

/** What is copied of a git folder. Reflogs and FETCH_HEAD are not, since they can hold URLs with tokens. */
const OF_WORKTREE =
  /^(index|sharedindex\.\w+|(ORIG|MERGE|REBASE|REVERT|CHERRY_PICK)_HEAD|MERGE_(MSG|MODE)|rebase-(merge|apply)|sequencer)$/;
const OF_ALL_WORKTREES = ["shallow", "info/exclude", "info/attributes", "info/grafts", "logs/refs/stash"];
const SPARSE_PATTERNS = "info/sparse-checkout";
/** These describe how the real git folder is laid out. */
const LAYOUT_SETTINGS = /^(core\.(bare|worktree)|extensions\.(worktreeconfig|refstorage|relativeworktrees))$/;

export interface PrivateRepository {
  real: Repository;
  /** Where it is made. */
  folder: string;
  /** The path at which a jail shows a real folder of objects. */
  shownAt(objects: string): string;
}

/** `workspace` may be any folder of the repository's working files, or one that holds them. */
export async function makePrivateRepository(
  git: RunGit,
  { real, folder, shownAt }: PrivateRepository,
  workspace: string,
): Promise<void> {
  const subfolder = real.top.length < workspace.length ? relative(real.top, workspace) : undefined;
  const objects = objectFolders(real);
  for (const name of ["objects/info", "objects/pack", "refs/heads", "refs/tags", "info", "hooks"])
    await mkdir(join(folder, name), { recursive: true });
  const ofWorktree = (await readdir(real.git_folder)).filter((name) => OF_WORKTREE.test(name));
  await Promise.all([
    copyRefs(git, real, folder),
    copyPaths(real.git_folder, [...ofWorktree, SPARSE_PATTERNS], folder),
    // Hooks run at the repository's top, and expect the files there.
    copyPaths(real.common_folder, [...OF_ALL_WORKTREES, ...(subfolder ? [] : ["hooks"])], folder),
  ]);
  const settings = shownSettings(real.settings).filter(({ key }) => !LAYOUT_SETTINGS.test(key));
  if (subfolder) settings.push(...(await checkOutOnly(git, real, folder, subfolder)));
  await writeFile(join(folder, "config"), configText([...settingsOf({ "core.bare": "false" }), ...settings]));
  await writeFile(join(folder, "objects/info/alternates"), objects.map((it) => `${shownAt(it)}\n`).join(""));
}

/** Keeps the workspace's hidden files from looking deleted. `top` is the folder from which the index names files. */
export async function markHiddenFiles(
  index: string,
  top: string,
  workspace: string,
  hidden: HiddenPaths,
): Promise<void> {
  if (!existsSync(index)) return;
  const [from, root] = [fromText(top), fromText(workspace)];
  const { atime, mtime } = await stat(index);
  const marked = await withHiddenFilesMarked(await readFile(index), (tracked) => {
    const path = join(from, tracked);
    return isWithin(root, path) && hidden.has(relative(root, path), false);
  });
  if (!marked) return;
  await writeFile(index, marked);
  await utimes(index, atime, mtime);
}

/** git trusts an index only for files that are older than it, so times are kept. Links are copied as links. */
async function copyPaths(from: string, paths: string[], to: string): Promise<void> {
  for (const path of paths.filter((it) => existsSync(join(from, it)))) {
    if (lstatSync(join(from, path)).isSymbolicLink()) continue;
    await cp(join(from, path), join(to, path), {
      recursive: true,
      preserveTimestamps: true,
      verbatimSymlinks: true,
    });
  }
}

/** The refs are asked of git, since it has several ways to store them. */
async function copyRefs(git: RunGit, { top, git_folder }: Repository, folder: string): Promise<void> {
  const ask = async (...args: string[]): Promise<string> =>
    (await git(args, { cwd: top, env: { GIT_DIR: git_folder }, emptyCode: 1 })).toString("latin1");
  const [refs, branch] = await Promise.all([
    ask("for-each-ref", "--format=%(objectname) %(refname)%(if)%(symref)%(then) %(symref)%(end)"),
    ask("symbolic-ref", "--quiet", "HEAD"),
  ]);
  const head = branch ? `ref: ${branch}` : await ask("rev-parse", "HEAD");
  const symbolic = /^\w+ ([^ \n]+) ([^ \n]+)\n/gm;
  await writeFile(join(folder, "HEAD"), head, "latin1");
  await writeFile(join(folder, "packed-refs"), refs.replace(symbolic, ""), "latin1");
  for (const [, name = "", target] of refs.matchAll(symbolic)) {
    const file = join(folder, Buffer.from(name, "latin1").toString());
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, `ref: ${target}\n`, "latin1");
  }
}

/**
 * Makes the repository a sparse checkout of `subfolder`, or the files that a jail does not show would count as
 * deleted. It returns the settings for that.
 */
async function checkOutOnly(
  git: RunGit,
  real: Repository,
  folder: string,
  subfolder: string,
): Promise<Setting[]> {
  // These runs read the index, so they get a config that can name no program, and all but the last get no working files.
  const format = lastValue(real.settings, "extensions.objectformat") ?? "sha1";
  const plain = { "core.repositoryformatversion": "1", "extensions.objectformat": format };
  await writeFile(join(folder, "config"), configText(settingsOf(plain)));
  const cwd = join(folder, "hooks");
  const env = {
    ...{ GIT_DIR: folder, GIT_WORK_TREE: cwd, HOME: cwd, XDG_CONFIG_HOME: cwd },
    ...{ GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(real.common_folder, "objects")),
  };
  const listFiles = (options: string[], excluded: string[]): Promise<Buffer> =>
    git(["ls-files", "-z", ...options, "--", ...excluded.map((it) => `:(exclude,literal)${it}`)], {
      cwd,
      env,
    });

  const index = join(folder, "index");
  if (existsSync(index)) {
    const { atime, mtime } = await stat(index);
    // git refuses to mark a file that is in conflict.
    const inConflict = `${await listFiles(["--unmerged"], [subfolder])}`.match(/(?<=\t)[^\0]+/g) ?? [];
    const input = await listFiles([], [subfolder, ...new Set(inConflict)]);
    await git(["update-index", "--skip-worktree", "-z", "--stdin"], { cwd, env, input });
    await utimes(index, atime, mtime);
  }
  // A scratch folder in a repository is no part of it, and gives no right to its history.
  if (await isIgnored(git, real, subfolder, env)) throw new Error("it ignores the workspace's folder");
  await writeFile(join(folder, SPARSE_PATTERNS), `/${subfolder.replace(/[\\*?[]/g, "\\$&")}/\n`);
  return settingsOf({
    "core.sparsecheckout": "true",
    "core.sparsecheckoutcone": "false",
    "index.sparse": "false",
  });
}

/** Asks with the user's own ignore files, committed or not. `env` names a git folder whose config names no program. */
async function isIgnored(
  git: RunGit,
  { top }: Repository,
  subfolder: string,
  env: Record<string, string>,
): Promise<boolean> {
  const named = await git(["config", "--null", "--path", "--get", "core.excludesfile"], {
    cwd: top,
    emptyCode: 1,
  });
  const global = named.length > 0 ? `${named}`.slice(0, -1) : usualFile("ignore");
  const args = ["-c", `core.excludesfile=${global}`, "check-ignore", "--", `./${subfolder}/`];
  return (await git(args, { cwd: top, env: { ...env, GIT_WORK_TREE: top }, emptyCode: 1 })).length > 0;
}
