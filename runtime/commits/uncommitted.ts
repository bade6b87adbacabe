import { eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { isLeaf } from "../../sandbox/files/changes/changes.ts";
import { contentsOf } from "../../sandbox/files/changes/contents.ts";
import { foldersAbove, listed, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { lastValue } from "../../sandbox/process/contents/git/config.ts";
import type { RepositoryView } from "./repository-view.ts";
import type { Files } from "./working-files.ts";

const SUBMODULE_MODE = "160000";

interface LastCommit {
  /** Undefined if the parent has all the changes that git would add. */
  id: string | undefined;
  /** The changed paths that neither it nor its parents record. A folder that it lacks stands for all in it. */
  left_out: TreePath[];
}

/** What a plan has changed in its files, as a commit. */
export class Uncommitted {
  readonly #view: RepositoryView;

  constructor(view: RepositoryView) {
    this.#view = view;
  }

  /**
   * The user's commit that the plan worked on. If the user has since committed to the plan's files, it is an earlier
   * one than HEAD, or the branch would take those commits back unseen.
   */
  async startingPoint(): Promise<string | undefined> {
    const { tree, checked, repository } = this.#view.parts;
    const heads = (await repository?.headsSince(checked.plan.created_ms)) ?? [];
    const [head] = heads;
    if (!head) return undefined;
    const bases: Files = new Map();
    const pace = pacer();
    for (const earlier of heads.slice(1))
      for (const path of await this.#view.differences(earlier, head)) {
        await pace();
        const change = this.#view.changes.get(path);
        if (!change || bases.has(path)) continue;
        const { from } = change;
        if (from?.type !== "file" || !from.uncopied) bases.set(path, tree.blobs.nodeOf(from));
        else if (await contentsOf(change.path, from, tree)) bases.set(path, this.#view.userNode(path));
        // The version that the plan deleted is gone, so any of the later commits may be one that it has not seen.
        else return heads.at(-1);
      }
    if (bases.size === 0) return head;
    const seen = await this.#view.working.treeWith(head, bases);
    const distances: number[] = [];
    for (const each of heads)
      distances.push((await this.#view.differences(each, seen)).filter((it) => bases.has(it)).length);
    return heads[distances.indexOf(Math.min(...distances))];
  }

  /** The commit on top of `parent`. `isHead` if the plan has that checked out. */
  async commitOn(parent: string | undefined, isHead: boolean): Promise<LastCommit> {
    const { tree, checked } = this.#view.parts;
    const base = parent ?? this.#view.emptyTree;
    const { tracked, submodules } = await this.#pathsIn(base);
    const leftOut = await this.#leftOut(parent, tracked);
    const files: Files = parent && isHead ? await this.#takenBack(parent, submodules) : new Map();
    await eachPaced(this.#view.changes, ([path, { to }]) => {
      if (isLeaf(to) && leftOut.has(path)) return;
      if (this.#isLeftToSubmodule(path, submodules)) leftOut.add(path);
      else files.set(path, tree.blobs.nodeOf(to));
    });
    await this.#refuseFiltered(files);
    const written = await this.#view.working.treeWith(base, files);
    const isSame = written === (await checked.git.text(["rev-parse", `${base}^{tree}`]));
    const message = `Uncommitted changes of plan ${checked.plan.id}`;
    return {
      id: isSame ? undefined : await checked.commit(written, parent, message),
      left_out: await this.#outermost(leftOut, written),
    };
  }

  /** Of the untracked paths: what the plan's rules ignore, the user's files that the user's rules ignore, and deletions. */
  async #leftOut(parent: string | undefined, tracked: Set<TreePath>): Promise<Set<TreePath>> {
    const present: TreePath[] = [];
    const ofUser: TreePath[] = [];
    const deleted: TreePath[] = [];
    await eachPaced(this.#view.changes, ([path, { from, to }]) => {
      if (tracked.has(path)) return;
      (isLeaf(to) ? present : deleted).push(path);
      if (isLeaf(to) && isLeaf(from)) ofUser.push(path);
    });
    const leftOut = await this.#view.working.ignored(present);
    await eachPaced(await this.#view.ignoredByUser(ofUser), (path) => leftOut.add(path));
    const committed = parent && deleted.length > 0 ? await this.#view.changedBy(parent) : undefined;
    await eachPaced(deleted, (path) => committed?.has(path) || leftOut.add(path));
    return leftOut;
  }

  /** Puts in the place of each path the outermost folder above it that `tree` lacks, if there is one. */
  async #outermost(paths: Set<TreePath>, tree: string): Promise<TreePath[]> {
    if (paths.size === 0) return [];
    const [folders, named] = [new Set<TreePath>(), new Set<TreePath>()];
    const listing = await this.#view.parts.checked.git.fields([
      "ls-tree",
      "-r",
      "-d",
      "-z",
      "--name-only",
      tree,
    ]);
    await eachPaced(listing, (folder) => folders.add(folder));
    await eachPaced(this.#view.changes.keys(), (path) => {
      if (paths.has(path)) named.add(foldersAbove(path).find((it) => !folders.has(it)) ?? path);
    });
    return [...named];
  }

  /** The files that the plan's commits change, and that it has since made as they were. The stage has no change for them. */
  async #takenBack(head: string, submodules: Set<TreePath>): Promise<Files> {
    const { checked, destination } = this.#view.parts;
    const files: Files = new Map();
    // In a sparse checkout, a file that is missing need not have been removed.
    if (lastValue(destination.settings, "core.sparsecheckout") === "true") return files;
    const count = Number(`${await checked.walk([head], ["--first-parent", "--count"])}`);
    const start = (await checked.git.commitOf(`${head}~${count}`)) ?? this.#view.emptyTree;
    const pace = pacer();
    for (const path of await this.#view.differences(start, head)) {
      if (!this.#view.isUnseen(path) && !this.#view.changes.has(path) && !submodules.has(path))
        files.set(path, this.#view.planNode(path));
      await pace();
    }
    if (files.size === 0) return files;
    for (const path of await this.#view.differences(start, await this.#view.working.treeWith(start, files)))
      files.delete(path);
    return files;
  }

  /** A commit cannot hold a submodule's files. That is no loss only if it is the plan that checked the submodule out. */
  #isLeftToSubmodule(path: TreePath, submodules: Set<TreePath>): boolean {
    const submodule = submodules.size > 0 && foldersAbove(path).find((folder) => submodules.has(folder));
    if (submodule && this.#view.userNode(`${submodule}/.git`))
      throw new Error(`it changes ${listed([path])}, which lies in a submodule`);
    return Boolean(submodule);
  }

  /** Without its filter, a file that should be encrypted or kept in Git LFS would be committed as it is. */
  async #refuseFiltered(files: Files): Promise<void> {
    const { settings } = this.#view.parts.destination;
    const filters = settings.flatMap(
      ({ key }) => /(?<=^filter\.).+(?=\.(?:clean|process)$)/s.exec(key) ?? [],
    );
    const filtered = await this.#view.working.filtered(files, filters);
    if (filtered.length > 0)
      throw new Error(`git would pass ${listed(filtered)} through a filter, and Toolward runs none`);
  }

  async #pathsIn(tree: string): Promise<Record<"tracked" | "submodules", Set<TreePath>>> {
    const [tracked, submodules] = [new Set<TreePath>(), new Set<TreePath>()];
    await eachPaced(await this.#view.parts.checked.git.fields(["ls-tree", "-r", "-z", tree]), (entry) =>
      (entry.startsWith(SUBMODULE_MODE) ? submodules : tracked).add(entry.slice(entry.indexOf("\t") + 1)),
    );
    return { tracked, submodules };
  }
}
