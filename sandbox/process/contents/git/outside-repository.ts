// Shows a jail the repository of a linked worktree, a submodule or a subfolder, through a private git folder.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join, relative } from "node:path";
import { removeFolder } from "../../../files/disk/disk.ts";
import { isWithin } from "../../../files/tree/paths.ts";
import { type ContentsRequest, OWN_FOLDER, type ShownPath } from "../contents.ts";
import { findSubmodules, kindOfDotGit, objectFolders, type Repository } from "./find-repository.ts";
import { makePrivateRepository, markHiddenFiles } from "./private-repository.ts";
import type { RunGit } from "./run-git.ts";

/** Where a jail shows the real folders of objects, by number. */
const OBJECTS = `${OWN_FOLDER}/git-objects`;
/** A commit, a checkout, a fetch or a change of settings rewrites at least one of these. */
const CHANGING = [
  "HEAD",
  "index",
  "logs/HEAD",
  "FETCH_HEAD",
  "packed-refs",
  "refs/heads",
  "reftable",
  "config",
];

/** The plan's own git folder. Its commits lie there until the plan ends. */
export const privateGitFolder = (folder: string): string => join(folder, "repository");

/** Holds its HEAD and packed-refs as they were made, to tell which refs the plan has changed. */
export const firstRefsFolder = (folder: string): string => join(folder, "first-refs");

export const changingPaths = ({ git_folder, common_folder }: Repository): string[] =>
  [...new Set([git_folder, common_folder])].flatMap((it) => CHANGING.map((name) => join(it, name)));

/** Builds the private git folder anew, and gives the paths to show. */
export async function showRepository(
  git: RunGit,
  repository: Repository,
  { workspace, folder, hidden }: { workspace: string } & Pick<ContentsRequest, "folder" | "hidden">,
): Promise<ShownPath[]> {
  const { top, git_folder } = repository;
  const source = privateGitFolder(folder);
  const all = [repository, ...(await findSubmodules(git, workspace, repository))];
  const objects = [...new Set(all.flatMap(objectFolders))];
  if (objects.some((it) => isWithin(workspace, it))) throw new Error("it keeps objects in the workspace");
  const shownAt = (real: string): string => join(OBJECTS, `${objects.indexOf(real)}`);

  await removeFolder(source);
  for (const real of all) {
    const place = join(source, relative(git_folder, real.git_folder));
    await makePrivateRepository(git, { real, folder: place, shownAt }, workspace);
    if (hidden?.hasRules) await markHiddenFiles(join(place, "index"), real.top, workspace, hidden);
  }
  for (const name of ["HEAD", "packed-refs"])
    await cp(join(source, name), join(firstRefsFolder(folder), name));
  const empty = join(folder, "empty");
  mkdirSync(empty, { recursive: true });
  const history: ShownPath[] = [
    // At the real one's path, it is found by each `.git` file that names that.
    { at: git_folder, source, writable: true },
    ...objects.map((real) => ({ at: shownAt(real), source: real })),
    // git would complain of the real paths in these lists.
    ...objects
      .filter((real) => existsSync(join(real, "info/alternates")))
      .map((real) => ({ at: join(shownAt(real), "info"), source: empty })),
  ];
  const paths = history.map((path) => ({ ...path, withWorkspace: true }));
  if (top === workspace || kindOfDotGit(top) === "folder") return paths;
  writeFileSync(join(folder, "dot-git"), `gitdir: ${git_folder}\n`);
  return [...paths, { at: join(top, ".git"), source: join(folder, "dot-git") }];
}
