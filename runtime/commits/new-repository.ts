// A plan may run `git init` in a workspace that is in no repository. Its apply then makes one, and its undo removes it.
import { existsSync, lstatSync } from "node:fs";
import { readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { eachFile, flush, removeFolder } from "../../sandbox/files/disk/disk.ts";
import { listSettings } from "../../sandbox/process/contents/git/config.ts";
import { gitOutside } from "../../sandbox/process/contents/git/run-git.ts";
import type { PlanBranch } from "../plans/plan-commits.ts";
import type { Destination } from "./destination.ts";
import { UserRepository } from "./user-repository.ts";

/** The last file that is written in the new git folder. It names the apply that made it. */
const MARK = "toolward-apply";

const markOf = (plan: string, branches: PlanBranch[]): string =>
  `${[plan, ...branches.map(({ name, tip }) => `${tip} ${name}`)].join("\n")}\n`;

/** The git folder is made and removed here, so that `.git` is never half there. */
const asideIn = (workspace: string, plan: string): string => join(workspace, `.toolward-git-${plan}`);

export async function emptyDestination(workspace: string, format: string): Promise<Destination> {
  return {
    workspace,
    prefix: "",
    history: { format, object_folders: [] },
    settings: await listSettings(gitOutside(workspace), workspace),
    refs: { names: [], exclusions: Buffer.of(), version: "" },
  };
}

/** Runs the user's `git init`, lets `fill` add the branches, and checks the first one out without touching a file. */
export async function makeRepository(
  { workspace, history }: Destination,
  plan: string,
  branches: PlanBranch[],
  fill: (repository: UserRepository) => Promise<void>,
): Promise<void> {
  const aside = asideIn(workspace, plan);
  const folder = join(aside, ".git");
  try {
    const env = { GIT_DEFAULT_HASH: history.format };
    await gitOutside(workspace)(["init", "--quiet", aside], { cwd: workspace, env });
    const repository = (await UserRepository.of(aside)) as UserRepository;
    await fill(repository);
    await repository.git.run(["symbolic-ref", "HEAD", `refs/heads/${branches[0]?.name}`]);
    await repository.git.run(["read-tree", "HEAD"]);
    await writeFile(join(folder, MARK), markOf(plan, branches));
    const paths = [folder, ...(await pathsIn(folder))];
    await eachFile(paths, async (path) => lstatSync(path).isSymbolicLink() || flush(path));
    await rename(folder, join(workspace, ".git"));
  } finally {
    await removeFolder(aside);
  }
  await flush(workspace);
}

/** Removes the repository that this apply made, unless something has been done in it since. Returns whether it did. */
export async function removeUnusedRepository(
  workspace: string,
  plan: string,
  branches: PlanBranch[],
): Promise<boolean> {
  const [aside, folder] = [asideIn(workspace, plan), join(workspace, ".git")];
  if (existsSync(aside)) await removeFolder(aside);
  const mark = join(folder, MARK);
  if ((await readFile(mark, "utf8").catch(() => "")) !== markOf(plan, branches)) return false;
  const made_ms = lstatSync(mark).ctimeMs;
  // `git status` rewrites the index. `git add` writes an object too.
  const isUsed = (await pathsIn(folder)).some(
    (path) => path !== join(folder, "index") && lstatSync(path).ctimeMs > made_ms,
  );
  if (isUsed) return false;
  await rename(folder, aside);
  await flush(workspace);
  await removeFolder(aside);
  return true;
}

const pathsIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder, { recursive: true })).map((name) => join(folder, name));
