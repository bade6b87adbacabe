import { lstatSync } from "node:fs";
import { lchown, rename } from "node:fs/promises";
import {
  childOf,
  FileError,
  foldersAbove,
  onDisk,
  parentOf,
  shown,
  type TreePath,
} from "../workspace/paths.ts";
import { DiskTree, nodeAt, type Tree } from "../workspace/tree.ts";
import type { Blobs } from "./blobs.ts";
import { type ChangeSet, type Entry, isFolder, isLeaf, isSame, isUnderGit, type Step } from "./changes.ts";
import { eachFile, flush, hashFile } from "./disk.ts";
import type { OpenedFolders } from "./opened-folders.ts";
import { create, type Opened, OWNER_ALL, rewrite } from "./rewrite.ts";

const NAMED_FILES = 20;
/** Node sets times to the microsecond, and may round by one. */
const TICK_MS = 0.004;
const UNFINISHED_FOLDER: Entry = { type: "directory", mode: OWNER_ALL };

export class ConflictError extends FileError {
  constructor(paths: TreePath[]) {
    const named = paths.slice(0, NAMED_FILES).map(shown).join(", ");
    super(
      "ECONFLICT",
      paths.length > NAMED_FILES ? `${named} and ${paths.length - NAMED_FILES} more` : named,
    );
  }
}

/** What an apply would do. Nothing under `.git` is touched, so a folder that holds a repository stays. */
export function stepsToApply(changes: ChangeSet): Step[] {
  const steps = changes.steps();
  const repositories = steps.filter(
    ({ path, from }) => from && isUnderGit(path) && !isUnderGit(parentOf(path)),
  );
  const staying = new Set(repositories.flatMap(({ path }) => foldersAbove(path)));
  return steps.filter(({ path, to }) => !isUnderGit(path) && !(to === null && staying.has(path)));
}

export const reversed = (steps: Step[]): Step[] =>
  steps.map(({ path, from, to }) => ({ path, from: to, to: from }));

/** Build tools miss a change that is older than their last build. The files keep their order in time. */
function datedNow(steps: Step[]): Step[] {
  const times = new Set(steps.flatMap(({ to }) => (to?.type === "file" ? [to.mtime_ms] : [])));
  const now = Date.now();
  const dates = new Map([...times].sort((a, b) => b - a).map((time, age) => [time, now - age * TICK_MS]));
  return steps.map(({ to, ...step }) => ({
    ...step,
    to: to?.type === "file" ? { ...to, mtime_ms: dates.get(to.mtime_ms) ?? now } : to,
  }));
}

/** Takes the user's files through a list of steps: all of them, or none. */
export class Transfer {
  readonly #tree: Tree;
  readonly #blobs: Blobs;
  readonly #steps: Step[];
  readonly #byPath: Map<TreePath, Step>;
  readonly #opened: OpenedFolders | undefined;
  readonly #temporaries = new Map<TreePath, TreePath>();

  /** `tag` names the temporary files, so that a recovery finds them again. One that will be recovered needs `opened`. */
  constructor(root: string, blobs: Blobs, steps: Step[], tag: string, opened?: OpenedFolders) {
    this.#opened = opened;
    this.#tree = new DiskTree(root);
    this.#blobs = blobs;
    this.#steps = steps;
    this.#byPath = new Map(steps.map((step) => [step.path, step]));
    // A file is prepared in the nearest folder that stays, so that one rename puts it in place.
    const stays = (folder: TreePath): boolean => {
      const step = this.#byPath.get(folder);
      return !step || (isFolder(step.from) && isFolder(step.to));
    };
    steps.forEach(({ path }, index) => {
      this.#temporaries.set(
        path,
        childOf(foldersAbove(path).findLast(stays) ?? "", `.toolward-${tag}-${index}`),
      );
    });
  }

  /** Throws a ConflictError if the user has changed anything that a step would overwrite or remove. */
  async check(opened?: Opened): Promise<void> {
    const tree = this.#tree;
    const own = new Set(this.#temporaries.values());
    const conflicts: TreePath[] = [];
    await eachFile(this.#steps, async ({ path, from, to, raced }) => {
      const hasFolder = this.#byPath.has(parentOf(path)) || isFolder(nodeAt(tree, parentOf(path)));
      if (raced || !hasFolder || !(await this.#holds(path, from, opened?.get(path)))) conflicts.push(path);
      else if (isFolder(from) && !isFolder(to)) {
        const inside = tree.names(path).map((name) => childOf(path, name));
        conflicts.push(...inside.filter((inner) => !this.#byPath.has(inner) && !own.has(inner)));
      }
    });
    if (conflicts.length > 0) throw new ConflictError(conflicts.sort());
  }

  /** If this throws a ConflictError, nothing has changed. After any other error, or a crash, call `revert`. */
  async carryOut(): Promise<void> {
    // The slow copying comes first and the check after it, which leaves the user the least time to be overwritten.
    await this.#rewrite(datedNow(this.#steps), (opened) => this.check(opened)).finally(() =>
      this.#opened?.forget(),
    );
  }

  /** Takes back whatever was done. What the user has changed since is left as it is. Safe to repeat. */
  async revert(): Promise<void> {
    await this.#opened?.close(this.#tree);
    await this.#removeTemporaries();
    const back: Step[] = [];
    await eachFile(this.#steps, async ({ path, from, to }) => {
      if (await this.#holds(path, to)) back.push({ path, from: to, to: from });
      // Between a file and a folder there is a moment with neither, and a folder gets its mode last.
      else if (isFolder(from) !== isFolder(to) && from && (await this.#holds(path, null)))
        back.push({ path, from: null, to: from });
      else if (isFolder(to) && isFolder(nodeAt(this.#tree, path))) back.push({ path, from: to, to: from });
      // An earlier revert made the folder again, and was cut off before it set the mode.
      else if (isFolder(from) && (await this.#holds(path, UNFINISHED_FOLDER)))
        back.push({ path, from: UNFINISHED_FOLDER, to: from });
    });
    await this.#rewrite(this.#withoutBlocked(back));
    await this.#opened?.forget();
  }

  /** A folder in which the user has since put something stays, and what has lost its folder stays lost. */
  #withoutBlocked(back: Step[]): Step[] {
    const steps = new Map(back.map((step) => [step.path, step]));
    const paths = [...steps.keys()].sort();
    for (const path of paths.toReversed()) {
      const { from, to } = steps.get(path) as Step;
      if (
        isFolder(from) &&
        !isFolder(to) &&
        this.#tree.names(path).some((name) => !steps.has(childOf(path, name)))
      )
        steps.delete(path);
    }
    for (const path of paths) {
      const parent = parentOf(path);
      if (!steps.has(parent) && !isFolder(nodeAt(this.#tree, parent))) steps.delete(path);
    }
    return [...steps.values()];
  }

  async #rewrite(steps: Step[], beforeChanging?: (opened: Opened) => Promise<void>): Promise<void> {
    const { root } = this.#tree;
    const temporaryOf = (path: TreePath): Buffer => onDisk(root, this.#temporaries.get(path) ?? path);
    const prepare = async (opened: Opened): Promise<void> => {
      try {
        await eachFile(
          steps.filter(({ to }) => isLeaf(to)),
          (step) => this.#prepare(step, temporaryOf(step.path)),
        );
        await beforeChanging?.(opened);
      } catch (error) {
        await this.#removeTemporaries();
        throw error;
      }
    };
    await rewrite(root, steps, {
      willOpen: this.#willOpen,
      prepare,
      place: ({ path }, target) => rename(temporaryOf(path), target),
    });
    const folders = new Set(steps.map(({ path }) => parentOf(path)));
    // One that is gone, or that its owner may not read, has nothing that can be flushed.
    await eachFile(folders, (folder) =>
      flush(onDisk(root, folder)).catch(unless("ENOENT", "ENOTDIR", "EACCES", "ELOOP")),
    );
  }

  readonly #willOpen = async (folders: Opened): Promise<void> => this.#opened?.note(folders);

  async #prepare({ path, to }: Step, temporary: Buffer): Promise<void> {
    const node = this.#blobs.nodeOf(to);
    if (node) await create(temporary, node);
    if (node?.type !== "file") return;
    const old = nodeAt(this.#tree, path);
    if (old?.type === "file") {
      const { uid, gid } = lstatSync(old.source);
      await lchown(temporary, uid, gid).catch(unless("EPERM", "EINVAL"));
    }
    await flush(temporary).catch(unless("EACCES"));
  }

  async #removeTemporaries(): Promise<void> {
    const present = [...this.#temporaries.values()].filter((path) => nodeAt(this.#tree, path));
    // As a rewrite, which opens the read-only folders that they may lie in.
    const removals = present.map((path) => ({ path, from: { type: "file" }, to: null }));
    await rewrite(this.#tree.root, removals, { willOpen: this.#willOpen, place: async () => {} });
  }

  async #holds(path: TreePath, expected: Entry, trueMode?: number): Promise<boolean> {
    const node = nodeAt(this.#tree, path) ?? null;
    if (node?.type === "other") return false;
    if (node?.type === "directory") return isSame({ ...node, mode: trueMode ?? node.mode }, expected);
    if (node?.type !== "file") return isSame(node, expected);
    if (expected?.type !== "file" || expected.size !== node.size || expected.mode !== node.mode) return false;
    return (await hashFile(node.source)) === expected.hash;
  }
}

const unless =
  (...codes: string[]) =>
  (error: NodeJS.ErrnoException): void => {
    if (!codes.includes(error.code ?? "")) throw error;
  };
