// Finds the repository of a workspace whose git folder lies outside it, and checks that it is the workspace's own.
import { existsSync, lstatSync, readFileSync, realpathSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { SANDBOX_LIMITS } from "../../../base/limits.ts";
import { isWithin } from "../../../files/tree/paths.ts";
import { isOfRepository, lastValue, listSettings, type Setting } from "./config.ts";
import type { RunGit } from "./run-git.ts";

/** All of its paths are real ones. */
export interface Repository {
  /** The top of its working files. */
  top: string;
  /** Holds its HEAD and index. */
  git_folder: string;
  /** Holds its objects and refs. It differs from `git_folder` for a linked worktree. */
  common_folder: string;
  /** What its own config sets. */
  settings: Setting[];
}

const FIND = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
const NOT_NAMED_IN_TURN =
  'the git folder that .git names does not name this folder in turn. Outside the jail, run `git worktree repair` in a worktree that was moved, and otherwise `git config core.worktree "$PWD"`';

export const kindOfDotGit = (folder: string): "folder" | "other" | undefined => {
  const stats = lstatSync(join(folder, ".git"), { throwIfNoEntry: false });
  return stats && (stats.isDirectory() ? "folder" : "other");
};

/** Whether git could find a repository from here. It saves starting git for a folder that has none. */
export const mayBeInRepository = (folder: string): boolean =>
  existsSync(join(folder, ".git")) || (folder !== dirname(folder) && mayBeInRepository(dirname(folder)));

/** Undefined if the workspace holds all of its repository. Throws, with the reason, if a jail may not show it. */
export async function findOutsideRepository(
  git: RunGit,
  workspace: string,
  settings: Setting[],
): Promise<Repository | undefined> {
  const repository = await findRepository(git, workspace, settings);
  const { git_folder, common_folder } = repository;
  if (isWithin(workspace, git_folder) && isWithin(workspace, common_folder)) return undefined;
  if (isWithin(workspace, git_folder)) throw new Error(NOT_NAMED_IN_TURN);
  checkBelongsTo(workspace, repository);
  return repository;
}

/** The repository that git finds from the workspace. It may not be the workspace's own. */
export async function findRepository(
  git: RunGit,
  workspace: string,
  settings: Setting[],
): Promise<Repository> {
  const found = `${await git(FIND, { cwd: workspace })}`.split("\n").slice(0, -1);
  const [top, git_folder, common_folder, ...more] = found.map((it) => realpathSync(resolve(workspace, it)));
  if (!top || !git_folder || !common_folder || more.length > 0 || !isWithin(top, workspace))
    throw new Error("git does not count the workspace among the repository's working files");
  return { top, git_folder, common_folder, settings };
}

/** Throws, with the reason, unless the repository is the workspace's own. */
export function checkBelongsTo(workspace: string, repository: Repository): void {
  const { top, git_folder } = repository;
  if (isWithin(git_folder, workspace) || !namesItsTop(repository)) throw new Error(NOT_NAMED_IN_TURN);
  if (top !== workspace && isWithin(top, realpathSync(homedir())))
    throw new Error("it holds the user's whole home folder");
}

/** Anyone who can write in a folder can give it a `.git` file. Only the git folder's own word counts. */
function namesItsTop({ top, git_folder, common_folder, settings }: Repository): boolean {
  const leadsTo = (path: string | undefined, target: string): boolean =>
    path !== undefined &&
    existsSync(resolve(git_folder, path)) &&
    realpathSync(resolve(git_folder, path)) === target;
  if (git_folder === common_folder)
    return git_folder === join(top, ".git") || leadsTo(lastValue(settings, "core.worktree"), top);
  const backLink = join(git_folder, "gitdir");
  return (
    dirname(git_folder) === join(common_folder, "worktrees") &&
    existsSync(backLink) &&
    leadsTo(dirname(readFileSync(backLink, "utf8").trimEnd()), top)
  );
}

/** The submodules that are checked out in the workspace, at any depth. Their git folders lie in the repository's. */
export async function findSubmodules(git: RunGit, workspace: string, of: Repository): Promise<Repository[]> {
  const found: Repository[] = [];
  const search = async (folder: string): Promise<void> => {
    if (!existsSync(folder) || realpathSync(folder) !== folder) return;
    // A submodule's name may have slashes in it.
    if (!existsSync(join(folder, "HEAD"))) {
      for (const entry of await readdir(folder, { withFileTypes: true }))
        if (entry.isDirectory()) await search(join(folder, entry.name));
      return;
    }
    // With a work tree given, git does not fail for a submodule whose folder is gone.
    const settings = (await listSettings(git, "/", folder)).filter(isOfRepository);
    const top = resolve(folder, lastValue(settings, "core.worktree") ?? ".");
    if (!isWithin(workspace, top) || !existsSync(top)) return;
    if (
      found.push({ top, git_folder: folder, common_folder: folder, settings }) > SANDBOX_LIMITS.git_submodules
    )
      throw new Error(`the workspace has more than ${SANDBOX_LIMITS.git_submodules} submodules`);
    await search(join(folder, "modules"));
  };
  await search(join(of.git_folder, "modules"));
  return found;
}

/** The repository's folder of objects, and those that it borrows from, as after `git clone --reference`. */
export function objectFolders({ common_folder }: Repository): string[] {
  const folders = new Set([realpathSync(join(common_folder, "objects"))]);
  for (const folder of folders) {
    if (basename(folder) !== "objects" || !existsSync(join(folder, "../HEAD")))
      throw new Error("it keeps objects in a folder that is not a repository's");
    const list = join(folder, "info/alternates");
    const lines = existsSync(list) ? readFileSync(list, "utf8").split("\n") : [];
    for (const line of lines.filter((it) => it !== "" && !it.startsWith("#")))
      if (existsSync(resolve(folder, line))) folders.add(realpathSync(resolve(folder, line)));
  }
  return [...folders];
}
