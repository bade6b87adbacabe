import { collectPaced, eachPaced } from "../../base/paced.ts";
import type { Blobs } from "../changes/blobs.ts";
import { type FileChange, isFolder } from "../changes/changes.ts";
import { sortedByPath, withFreshTimes } from "../changes/file-changes.ts";
import { type FolderModes, type PathTransition, rewrite, unlink } from "../changes/rewrite.ts";
import { eachInBatches, unless } from "../disk/disk.ts";
import { flushAll } from "../disk/flush-all.ts";
import { type OwnerAccess, unlessDenied } from "../disk/owner-access.ts";
import { runTask } from "../disk/task-runner.ts";
import { diskPathOf } from "../disk/tasks/effort.ts";
import { putBack } from "../disk/tasks/swap.ts";
import { onDisk, parentOf, type TreePath } from "../tree/paths.ts";
import { DiskTree } from "../tree/tree.ts";
import { Comparison } from "./comparison.ts";
import { ConflictError } from "./conflict.ts";
import { prepareIncoming } from "./incoming.ts";
import type { OpenedFolders } from "./opened-folders.ts";
import { changesToRevert } from "./revert.ts";
import { Temporaries } from "./temporaries.ts";

export interface TransferSettings {
  root: string;
  blobs: Blobs;
  ownerAccess: OwnerAccess;
  /** Part of each temporary file's name, so that recovery after a crash finds those files again. */
  tag: string;
  /** Give this if the transfer is to be recovered after a crash. */
  opened?: OpenedFolders;
}

interface PassHooks {
  /** Prepares the new files, compares the old ones, and gives the transitions to make. */
  choose(comparison: Comparison): Promise<PathTransition[]>;
  swapped(path: TreePath, isDone: boolean): void;
}

/** Makes a list of changes to the user's files: all of them, or none. */
export class Transfer {
  readonly #changes: FileChange[];
  readonly #settings: TransferSettings;
  #namedTemporaries: Promise<Temporaries> | undefined;
  /** The paths that `carryOut` has changed. Undefined after a crash, when any of them may have been. */
  #begun: Set<TreePath> | undefined;

  constructor(changes: FileChange[], settings: TransferSettings) {
    this.#changes = changes;
    this.#settings = settings;
  }

  /**
   * Throws a ConflictError if the user has changed anything that would be overwritten or removed. It unlocks
   * nothing, so files that their owner may not read are checked only later, by `carryOut`.
   */
  check(): Promise<void> {
    return this.#check(new Comparison(this.#settings.root));
  }

  /** Makes the changes. If this throws, or is cut off by a crash, call `revert`. */
  async carryOut(): Promise<void> {
    const begun = new Set<TreePath>();
    this.#begun = begun;
    const changes = await withFreshTimes(this.#changes);
    await this.#rewrite(changes, {
      // Copying is slow, so the check comes after it. That leaves little time for a conflict to arise unseen.
      choose: async (comparison) => {
        const transitions = await this.#prepare(changes);
        await this.#check(comparison);
        await eachPaced(changes, ({ path, from }) => isFolder(from) && begun.add(path));
        return transitions.concat(
          comparison.strays.map((path) => ({ path, from: { type: "other" }, to: null })),
        );
      },
      swapped(path, isDone) {
        if (!isDone) throw new ConflictError([path]);
        begun.add(path);
      },
    });
    await this.#settings.opened?.forget();
  }

  /**
   * Takes back whatever was done, and is safe to repeat.
   * Gives the paths that it left because the user changed them.
   */
  async revert(): Promise<TreePath[]> {
    const { root, opened } = this.#settings;
    await opened?.close(new DiskTree(root));
    const changes = await this.#begunChanges();
    let left: TreePath[] = [];
    // A path may be a locked folder before or after its change, and must be made writable in both cases.
    const affected = await collectPaced(changes, ({ path, from, to }) => ({
      path,
      from: isFolder(to) ? to : from,
      to: null,
    }));
    await this.#rewrite(affected, {
      choose: async (comparison) => {
        await this.#clearTemporaries();
        const found = await changesToRevert(changes, comparison);
        left = found.left;
        return this.#prepare(found.back);
      },
      swapped: (path, isDone) => void (isDone || left.push(path)),
    });
    await opened?.forget();
    return left.sort();
  }

  /** What a new folder holds has arrived with it. */
  async #begunChanges(): Promise<FileChange[]> {
    const begun = this.#begun;
    if (!begun) return this.#changes;
    const arrived = new Set<TreePath>();
    return collectPaced(await sortedByPath(this.#changes), (change) => {
      const { path, from, to } = change;
      if (!begun.has(path) && !arrived.has(parentOf(path))) return undefined;
      if (isFolder(to) && !isFolder(from)) arrived.add(path);
      return change;
    });
  }

  async #check(comparison: Comparison): Promise<void> {
    const temporaries = await this.#temporaries();
    await comparison.check(this.#changes, (path) => temporaries.has(path));
  }

  async #prepare(changes: FileChange[]): Promise<PathTransition[]> {
    const { root, blobs } = this.#settings;
    return prepareIncoming(changes, {
      tree: new DiskTree(root),
      blobs,
      temporaries: await this.#temporaries(),
    });
  }

  /** Makes the locked folders around `affected` writable, makes the transitions that `choose` gives, and flushes. */
  async #rewrite(affected: PathTransition[], { choose, swapped }: PassHooks): Promise<void> {
    const { root } = this.#settings;
    const temporaries = await this.#temporaries();
    const at = (path: TreePath): string => diskPathOf(onDisk(root, path));
    const folders = new Set<string>();
    let comparison: Comparison | undefined;
    let isAnyLeft = false;
    const swap = async (
      task: "addFile" | "addFolder" | "replaceFile" | "removeFile",
      path: TreePath,
    ): Promise<boolean> => {
      folders.add(at(parentOf(path)));
      const isDone = await runTask(task, {
        target: at(path),
        incoming: at(temporaries.incomingOf(path)),
        aside: at(temporaries.asideOf(path)),
        expected: comparison?.identities.get(path),
      });
      isAnyLeft ||= !isDone;
      return isDone;
    };
    await rewrite(root, affected, {
      willOpen: async (opened) => this.#settings.opened?.note(opened),
      choose: async (opened) => {
        comparison = this.#comparison(opened);
        const transitions = await choose(comparison);
        await eachPaced(transitions, ({ path, from }) => isFolder(from) && folders.add(at(parentOf(path))));
        return transitions;
      },
      remove: async ({ path, from }) =>
        from?.type === "other" ? unlink(onDisk(root, path)) : swapped(path, await swap("removeFile", path)),
      async makeFolder({ path }) {
        // Nothing can go on in a folder that is the user's.
        if (!(await swap("addFolder", path))) throw new ConflictError([path]);
        swapped(path, true);
      },
      place: async ({ path, from }) =>
        swapped(path, await swap(from && !isFolder(from) ? "replaceFile" : "addFile", path)),
      tidy: async (hasFailed) => (hasFailed || isAnyLeft) && this.#clearTemporaries(),
    });
    // A folder that is gone, or that its owner may not read, cannot be flushed.
    await flushAll([...folders], unless("ENOENT", "ENOTDIR", "EACCES", "ELOOP"));
  }

  /**
   * Removes the temporary files. One that was moved aside and is neither the old nor the new version is a
   * save of the user's, so it is put back.
   */
  async #clearTemporaries(): Promise<void> {
    const { root } = this.#settings;
    const temporaries = await this.#temporaries();
    const comparison = this.#comparison(new Map());
    // A folder that is still locked was never written in, so it holds no temporary file.
    const isThere = (path: TreePath): boolean => unlessDenied(() => comparison.nodeAt(path)) !== undefined;
    await eachInBatches(this.#changes, async ({ path, from, to }) => {
      const [incoming, aside] = [temporaries.incomingOf(path), temporaries.asideOf(path)];
      if (isThere(incoming)) await runTask("removeTree", diskPathOf(onDisk(root, incoming)));
      if (!isThere(aside)) return;
      if ((await comparison.holds(aside, from)) || (await comparison.holds(aside, to)))
        await unlink(onDisk(root, aside));
      else putBack({ target: onDisk(root, path), aside: onDisk(root, aside) });
    });
  }

  #comparison(opened: FolderModes): Comparison {
    return new Comparison(this.#settings.root, { ownerAccess: this.#settings.ownerAccess, opened });
  }

  #temporaries(): Promise<Temporaries> {
    this.#namedTemporaries ??= Temporaries.of(this.#changes, this.#settings.tag);
    return this.#namedTemporaries;
  }
}
