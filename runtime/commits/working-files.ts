import { chmod, mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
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

export const isTrackable = (node: TreeNode | undefined): boolean =>
  node?.type === "file" || node?.type === "symlink";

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
    const input = inputOf(
      paths.map((path) => `./${path}`),
      "\0",
    );
    const ignored = await this.#git.fields(["check-ignore", "--no-index", "-z", "--stdin"], input, 1);
    return new Set(ignored.map((path) => path.slice(2)));
  }

  /** Those of the paths that `git add` would pass through one of these filters. */
  async filtered(paths: TreePath[], filters: string[]): Promise<TreePath[]> {
    if (filters.length === 0) return [];
    await this.#startWithRulesFor(paths);
    const fields = await this.#git.fields(["check-attr", "-z", "--stdin", "filter"], inputOf(paths, "\0"));
    return paths.filter((_, index) => filters.includes(fields[3 * index + 2] ?? ""));
  }

  /** The id of the tree that `base` has with these files in it. */
  async treeWith(base: string, files: Files): Promise<string> {
    const git = this.#git;
    const present = [...files.keys().filter((path) => isTrackable(files.get(path)))];
    const absent = [...files.keys().filter((path) => !isTrackable(files.get(path)))];
    await this.#startWithRulesFor(present);
    await eachFile(present, (path) => this.#put(path, files.get(path)));
    await git.run(["read-tree", base]);
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], inputOf(absent, "\0"));
    await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], inputOf(present, "\0"));
    // git skips a name that it finds unsafe, and does not fail.
    const added = new Set(await git.fields(["ls-files", "-z"]));
    const skipped = present.filter((path) => !added.has(path));
    if (skipped.length > 0) throw new Error(`git refuses to track ${listed(skipped)}`);
    return git.text(["write-tree"]);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return removeFolder(this.#folder);
  }

  /** Empties the scratch folder and the index, and makes the folders above these paths, with their rules. */
  async #startWithRulesFor(paths: TreePath[]): Promise<void> {
    await removeFolder(this.#folder);
    const folders = new Set<TreePath>([""]);
    const pace = pacer();
    for (const path of paths) {
      for (let folder = parentOf(path); !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
      await pace();
    }
    await eachFile(folders, async (folder) => {
      await mkdir(onDisk(this.#folder, folder), { recursive: true });
      for (const path of RULE_FILES.map((name) => childOf(folder, name))) {
        const node = this.#nodeAt(path);
        if (node?.type === "file" && !folders.has(path)) await this.#put(path, node);
      }
    });
    await this.#git.run(["read-tree", "--empty"]);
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
