// Which of a plan's changes the workspace's own ignore files name.
import { readFile } from "node:fs/promises";
import { chunksOf, eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import type { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { type FileChange, isLeaf } from "../../sandbox/files/changes/changes.ts";
import { contentsOf } from "../../sandbox/files/changes/contents.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import type { IgnoreRules } from "../../sandbox/files/tree/ignore-rules.ts";
import { childOf, FileError, parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import type { Tree } from "../../sandbox/files/tree/tree.ts";
import { LIMITS } from "../base/limits.ts";
import { type RepositoryRules, repositoryAt } from "./user-repository.ts";

const JUDGED_AT_ONCE = 256;

interface Changes {
  fileChanges: FileChange[];
  blobs: Blobs;
  /** The user's own files. */
  workspace: Tree | undefined;
}

interface Folder {
  /** Whether the user has it, as a real folder. */
  exists: boolean;
  repository: RepositoryRules;
  rules: IgnoreRules;
  /** The outermost ignored folder that it is or lies in. */
  ignoredAs?: TreePath;
}

/**
 * For each changed path that git would ignore: the outermost ignored folder that it is or lies in, or else the path
 * itself. A tracked file is not ignored, and neither is a folder that holds one. The rules are those of the user's
 * `.gitignore` files and `info/exclude`, without the plan's changes to them.
 */
export async function ignoredIn(
  changes: Changes,
  among: FileChange[] = changes.fileChanges,
): Promise<Map<TreePath, TreePath>> {
  const ignored = new Map<TreePath, TreePath>();
  if (!changes.workspace || among.length === 0) return ignored;
  const pace = pacer();
  const folders = new Folders(changes, changes.workspace);
  await eachPaced(changes.fileChanges, (change) => folders.note(change));
  try {
    for (const some of chunksOf(among, JUDGED_AT_ONCE)) {
      for (const change of some) {
        let ignoredAs = folders.whollyIgnoredAs(change.path);
        if (ignoredAs === undefined) {
          ignoredAs = await folders.judge(change);
          await pace();
        }
        if (ignoredAs !== undefined) ignored.set(change.path, ignoredAs);
      }
      await pace();
    }
  } catch (error) {
    // A rule was too slow to match. Without it the others may ignore too much.
    if (error instanceof FileError) return new Map();
    throw error;
  }
  return ignored;
}

/** Judges each folder once. */
class Folders {
  readonly #changes: Changes;
  readonly #workspace: Tree;
  readonly #known = new Map<TreePath, Folder>();
  readonly #changedIgnoreFiles = new Map<TreePath, FileChange>();
  readonly #pace = pacer();
  #whollyIgnored: { prefix: string; ignoredAs: TreePath } | undefined;

  constructor(changes: Changes, workspace: Tree) {
    this.#changes = changes;
    this.#workspace = workspace;
  }

  note(change: FileChange): void {
    if (change.path.endsWith("/.gitignore") || change.path === ".gitignore")
      this.#changedIgnoreFiles.set(change.path, change);
  }

  /** The quick answer for a path below the last folder that was found to be new, ignored and without tracked files. */
  whollyIgnoredAs(path: TreePath): TreePath | undefined {
    const last = this.#whollyIgnored;
    return last && path.startsWith(last.prefix) ? last.ignoredAs : undefined;
  }

  async judge({ path, from, to }: FileChange): Promise<TreePath | undefined> {
    const isFile = isLeaf(from) || isLeaf(to);
    const folder = isFile ? parentOf(path) : path;
    const { exists, repository, rules, ignoredAs } = await this.#folder(folder);
    const named = ignoredAs ?? (isFile && rules.ignoresFile(path) ? path : undefined);
    if (named === undefined) return undefined;
    const tracked = await repository.tracked();
    if (ignoredAs !== undefined && !exists && tracked?.has(folder) === false)
      this.#whollyIgnored = { prefix: `${folder}/`, ignoredAs };
    // If git cannot tell, any file of the user's may be tracked.
    return (tracked ? tracked.has(path) : from !== null) ? undefined : named;
  }

  async #folder(path: TreePath): Promise<Folder> {
    const unknown: TreePath[] = [];
    let folder = this.#known.get("") ?? (await this.#top(""));
    this.#known.set("", folder);
    let nearest = path;
    for (; !this.#known.has(nearest); nearest = parentOf(nearest)) unknown.push(nearest);
    folder = this.#known.get(nearest) ?? folder;
    for (const next of unknown.reverse()) {
      folder = await this.#enter(folder, next);
      this.#known.set(next, folder);
      await this.#pace();
    }
    return folder;
  }

  /** The workspace, or a repository inside it. */
  async #top(path: TreePath): Promise<Folder> {
    const repository = await repositoryAt(this.#workspace.root, path);
    return { exists: true, repository, rules: repository.rules.with(path, await this.#ignoreFileIn(path)) };
  }

  async #enter(parent: Folder, path: TreePath): Promise<Folder> {
    const { repository } = parent;
    const nodeAt = (it: TreePath) => unlessDenied(() => this.#workspace.node(it));
    const exists = parent.exists && nodeAt(path)?.type === "directory";
    const rules = parent.ignoredAs === undefined ? parent.rules.inside(path) : undefined;
    const isRepository = exists && nodeAt(childOf(path, ".git")) !== undefined;
    if (isRepository && (rules || (await repository.tracked())?.has(path))) return this.#top(path);
    if (!rules) return { ...parent, exists, ignoredAs: parent.ignoredAs ?? path };
    return { exists, repository, rules: exists ? rules.with(path, await this.#ignoreFileIn(path)) : rules };
  }

  /** After an apply the workspace holds the plan's version, so a changed file is read as it was before. */
  async #ignoreFileIn(folder: TreePath): Promise<Buffer | undefined> {
    const path = childOf(folder, ".gitignore");
    const change = this.#changedIgnoreFiles.get(path);
    const file = change ? change.from : unlessDenied(() => this.#workspace.node(path));
    if (file?.type !== "file" || file.size > LIMITS.file_read_bytes) return undefined;
    const reading = "source" in file ? readFile(file.source) : contentsOf(path, file, this.#changes);
    return reading.catch(() => undefined);
  }
}
