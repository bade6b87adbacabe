// Gives a jail the user's git settings, and the workspace's repository if that lies outside the workspace.
import { join } from "node:path";
import type { ContentsRequest, ContentsSource, ShownPath } from "./contents.ts";
import { isOfRepository, type ListedSetting, listSettings, type Setting } from "./git/config.ts";
import { findOutsideRepository, kindOfDotGit, mayBeInRepository } from "./git/find-repository.ts";
import { changingPaths, showRepository } from "./git/outside-repository.ts";
import { gitOutside, type RunGit } from "./git/run-git.ts";
import { type Stamps, saveContents, savedContents, stampsOf } from "./git/saved-contents.ts";
import { userSettings } from "./git/user-settings.ts";

/** The setting that says why a jail lacks the user's settings or repository. The git.* tools read it. */
const PROBLEM_KEY = "toolward.problem";

/** The folder that `gitContents` is given for the jail of this `JailSpec.folder`. */
export const gitContentsIn = (folder: string): string => join(folder, "jail/contents/git");

export const gitContents: ContentsSource = async (request) => {
  const { workspace, folder } = request;
  const saved = await savedContents(folder);
  if (saved) return saved;

  // The jail starts in any case, since most commands need no git.
  const notes: Setting[] = [];
  const noteProblem = (what: string) => (error: Error) =>
    void notes.push({ key: PROBLEM_KEY, value: `${what}: ${error.message}` });
  const git = gitOutside(workspace);
  const listed = await listSettings(git, workspace ?? "/").catch(async (error) => {
    noteProblem("git cannot read its settings outside the jail")(error);
    // The fault may lie in the repository alone.
    return listSettings(git, "/").catch(() => []);
  });
  const isPlain = workspace !== undefined && kindOfDotGit(workspace) === "folder";
  const repository =
    isPlain || notes.length > 0
      ? undefined
      : await outsideRepository(git, request, listed).catch(
          noteProblem("The jail does not show the repository"),
        );

  const settings = userSettings({ listed, plainRepository: isPlain ? workspace : undefined, notes, folder });
  const contents = {
    ...settings,
    paths: [...settings.paths, ...(repository?.paths ?? [])],
    // The workspace is a mount of its own, and git looks no further up than that unless it is told to.
    env: { ...settings.env, ...(repository ? { GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" } : {}) },
  };
  if (notes.length === 0) saveContents(folder, { contents, stamps: repository?.stamps ?? {} });
  return contents;
};

async function outsideRepository(
  git: RunGit,
  { workspace, folder, hidden }: ContentsRequest,
  listed: ListedSetting[],
): Promise<{ paths: ShownPath[]; stamps: Stamps } | undefined> {
  if (workspace === undefined || !mayBeInRepository(workspace)) return undefined;
  const repository = await findOutsideRepository(git, workspace, listed.filter(isOfRepository));
  if (!repository) return undefined;
  // Taken first, so that a change during the copy counts as a later one.
  const stamps = stampsOf(changingPaths(repository));
  return { stamps, paths: await showRepository(git, repository, { workspace, folder, hidden }) };
}
