import { parentOf, type TreePath } from "../tree/paths.ts";
import type { TreeNode } from "../tree/tree.ts";
import type { Baseline } from "./baseline.ts";

export interface Moments {
  /** Those at which a change of the user's matters. */
  all: Baseline[];
  /** The one of them for which even a doubt matters. */
  view: Baseline | undefined;
}

/**
 * Tells quickly of most paths that the user has not touched them since any of several moments. It judges each
 * folder once, so make one for each batch of writes. Where it says no, the baselines must be asked.
 */
export class UntouchedPaths {
  readonly look: (path: TreePath) => TreeNode | undefined;
  readonly #moments: Moments;
  readonly #earliest: Baseline;
  readonly #neverThere = new Map<TreePath, boolean>([["", false]]);
  readonly #oldFolders = new Map<TreePath, boolean>([["", true]]);

  /** `look` gives what the workspace has at a path. */
  constructor(look: (path: TreePath) => TreeNode | undefined, moments: Moments) {
    this.look = look;
    this.#moments = moments;
    this.#earliest = moments.all.reduce((a, b) => (a.age_ms >= b.age_ms ? a : b));
  }

  /** Whether the path lies in a folder that the workspace does not have, and did not have. */
  isInNewFolder(path: TreePath): boolean {
    const folder = parentOf(path);
    let isNew = this.#neverThere.get(folder);
    if (isNew === undefined) {
      isNew = this.isInNewFolder(folder) || (!this.look(folder) && this.#wasAbsent(folder));
      this.#neverThere.set(folder, isNew);
    }
    return isNew;
  }

  /** Whether a path that exists has been as it is since before all the moments. */
  isOld(path: TreePath): boolean {
    return this.#isOldFolder(parentOf(path)) && !this.#earliest.isNewer(path);
  }

  #isOldFolder(folder: TreePath): boolean {
    let isOld = this.#oldFolders.get(folder);
    if (isOld === undefined) {
      isOld = this.isOld(folder) || this.#moments.all.every((since) => since.ofPresent(folder) === "same");
      this.#oldFolders.set(folder, isOld);
    }
    return isOld;
  }

  #wasAbsent(folder: TreePath): boolean {
    const { all, view } = this.#moments;
    return all.every((since) => {
      const status = since.ofAbsent(folder);
      return status === "same" || (status === "unsure" && since !== view);
    });
  }
}
