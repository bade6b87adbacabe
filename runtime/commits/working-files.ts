import { chmod, mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { copyBytes } from "../../sandbox/files/disk/copy-bytes.ts";
import { eachFile, removeFolder } from "../../sandbox/files/disk/disk.ts";
import { childOf, listed, onDisk, parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import type { TreeNode } from "../../sandbox/files/tree/tree.ts";
import type { CheckedObjects } from "./checked-objects.ts";
import { type Git, inputOf } from "./git.ts";

/** By path from the repository's top. Anything but a file or a link stands for nothing. */
export type Files = Map<TreePath, TreeNode | undefined>;

const RULE_FILES = [".gitignore", ".gitattributes"];

const isTrackable = (node: TreeNode | undefined): boolean =>
  node?.type === "file" || node?.type === "symlink";

const presentIn = (files: Files): Promise<TreePath[]> =>
  collectPaced(files, ([path, node]) => (isTrackable(node) ? path : undefined));

/** A scratch folder of working files, with an index, in which git treats a plan's files as `git add` would. */
export class WorkingFiles implements AsyncDisposable {
  readonly #folder: string;
  readonly #git: Git;
  readonly #nodeAt: (path: TreePath) => TreeNode | undefined;

  /** `nodeAt` gives the plan's version of an ignore or attributes file. */
  constructor(checked: CheckedObjects, nodeAt: (path: TreePath) => TreeNode | undefined) {
    this.#folder = join(checked.folder, "working-files");
    this.#git = checked.git.with({ GIT_WORK_TREE: this.#folder }, this.#folder);
    this.#nodeAt = nodeAt;
  }

  async ignored(paths: TreePath[]): Promise<Set<TreePath>> {
    await this.#startWithRulesFor(paths);
    // With "./", a name that begins with a colon is not taken for a pattern.
    const input = await inputOf(await collectPaced(paths, (path) => `./${path}`), "\0");
    const named = await this.#git.fields(["check-ignore", "--no-index", "-z", "--stdin"], input, 1);
    const ignored = new Set<TreePath>();
    await eachPaced(named, (path) => ignored.add(path.slice(2)));
    return ignored;
  }

  /** Those of the files that `git add` would pass through one of these filters. */
  async filtered(files: Files, filters: string[]): Promise<TreePath[]> {
    if (filters.length === 0) return [];
    const paths = await presentIn(files);
    await this.#startWithRulesFor(paths);
    const fields = await this.#git.fields(
      ["check-attr", "-z", "--stdin", "filter"],
      await inputOf(paths, "\0"),
    );
    return paths.filter((_, index) => filters.includes(fields[3 * index + 2] ?? ""));
  }

  /** The id of the tree that `base` has with these files in it. */
  async treeWith(base: string, files: Files): Promise<string> {
    const git = this.#git;
    const present = await presentIn(files);
    const absent = await collectPaced(files, ([path, node]) => (isTrackable(node) ? undefined : path));
    await this.#startWithRulesFor(present);
    await this.#putAll(files);
    await git.run(["read-tree", base]);
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], await inputOf(absent, "\0"));
    await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], await inputOf(present, "\0"));
    // git skips a name that it finds unsafe, and does not fail.
    const skipped = new Set<TreePath>();
    await eachPaced(present, (path) => skipped.add(path));
    await eachPaced(await git.fields(["ls-files", "-z"]), (path) => skipped.delete(path));
    if (skipped.size > 0) throw new Error(`git refuses to track ${listed([...skipped])}`);
    return git.text(["write-tree"]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return removeFolder(this.#folder);
  }

  /** Empties the scratch folder and the index, but for the rules that bear on these paths. */
  async #startWithRulesFor(paths: TreePath[]): Promise<void> {
    await removeFolder(this.#folder);
    const folders = new Set<TreePath>([""]);
    await eachPaced(paths, (path) => {
      for (let folder = parentOf(path); !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
    });
    const rules: Files = new Map();
    const pace = pacer();
    for (const folder of folders) {
      for (const path of RULE_FILES.map((name) => childOf(folder, name))) {
        const node = this.#nodeAt(path);
        if (node?.type === "file" && !folders.has(path)) rules.set(path, node);
      }
      await pace();
    }
    await mkdir(this.#folder);
    await this.#putAll(rules);
    await this.#git.run(["read-tree", "--empty"]);
  }

  async #putAll(files: Files): Promise<void> {
    const present = await presentIn(files);
    const folders = new Set<TreePath>();
    await eachPaced(present, (path) => folders.add(parentOf(path)));
    await eachFile(folders, (folder) => mkdir(onDisk(this.#folder, folder), { recursive: true }));
    await eachFile(present, (path) => this.#put(path, files.get(path)));
  }

  async #put(path: TreePath, node: TreeNode | undefined): Promise<void> {
    const target = onDisk(this.#folder, path);
    if (RULE_FILES.some((name) => path.endsWith(name))) await rm(target, { force: true });
    if (node?.type === "symlink") await symlink(Buffer.from(node.target, "latin1"), target);
    if (node?.type !== "file") return;
    await copyBytes(node.source, target, "wx");
    if (node.mode & 0o100) await chmod(target, 0o700);
  }
}
