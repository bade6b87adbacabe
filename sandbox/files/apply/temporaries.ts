import { eachPaced } from "../../base/paced.ts";
import { type FileChange, isFolder } from "../changes/changes.ts";
import { childOf, parentOf, type TreePath } from "../tree/paths.ts";

/**
 * Names the temporary file of each of a transfer's changes. The names follow from the changes and the tag alone, so
 * recovery after a crash finds them again.
 */
export class Temporaries {
  readonly #changes: FileChange[];
  readonly #tag: string;
  readonly #indexes = new Map<TreePath, number>();
  readonly #stayingFolders = new Map<TreePath, TreePath>([["", ""]]);

  private constructor(changes: FileChange[], tag: string) {
    this.#changes = changes;
    this.#tag = tag;
  }

  static async of(changes: FileChange[], tag: string): Promise<Temporaries> {
    const temporaries = new Temporaries(changes, tag);
    await eachPaced(changes.entries(), ([index, { path }]) => temporaries.#indexes.set(path, index));
    return temporaries;
  }

  /** Whether the transfer changes this path. */
  has(path: TreePath): boolean {
    return this.#indexes.has(path);
  }

  /** Where the new version is prepared: in the nearest folder that exists throughout, so that one rename moves it. */
  incomingOf(path: TreePath): TreePath {
    return childOf(
      this.#stayingFolderAt(parentOf(path)),
      `.toolward-${this.#tag}-${this.#indexes.get(path)}`,
    );
  }

  /** Where the old version is moved to be checked. */
  asideOf(path: TreePath): TreePath {
    return `${this.incomingOf(path)}-old`;
  }

  #stayingFolderAt(folder: TreePath): TreePath {
    let staying = this.#stayingFolders.get(folder);
    if (staying === undefined) {
      const change = this.#changes[this.#indexes.get(folder) ?? -1];
      const stays = !change || (isFolder(change.from) && isFolder(change.to));
      staying = stays ? folder : this.#stayingFolderAt(parentOf(folder));
      this.#stayingFolders.set(folder, staying);
    }
    return staying;
  }
}
