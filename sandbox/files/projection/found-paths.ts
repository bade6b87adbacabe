import { parentOf, type TreePath } from "../tree/paths.ts";
import type { SourcelessNode } from "../tree/tree.ts";

export interface Found {
  node: SourcelessNode;
  /** Differs from an earlier one if the path has changed. Undefined if that cannot be relied on. */
  stamp: string | undefined;
  /** Set if it is so recent that a running program could change the path again within the clock's tick. */
  isRecent?: boolean;
}

/** What one folder holds. */
export interface Listing {
  paths: Map<TreePath, Found>;
  /** While the folder has this one, the listing is true. Undefined if the folder has to be listed again. */
  fingerprint?: string | undefined;
  /** In an overlay's upper folder: whether this folder hides the user's folder of the same name. */
  isOpaque: boolean;
}

/** What a scan has found, by folder. A folder that has not changed has the very same listing in the next scan. */
export class FoundPaths {
  readonly listings = new Map<TreePath, Listing>();

  get(path: TreePath): Found | undefined {
    return this.listings.get(parentOf(path))?.paths.get(path);
  }

  /** With undefined, nothing is at the path. */
  set(path: TreePath, found: Found | undefined): void {
    if (found) this.#toAlter(parentOf(path)).paths.set(path, found);
    else if (this.get(path)) this.#toAlter(parentOf(path)).paths.delete(path);
  }

  isOpaque(folder: TreePath): boolean {
    return this.listings.get(folder)?.isOpaque ?? false;
  }

  setOpaque(folder: TreePath, isOpaque: boolean): void {
    if (isOpaque !== this.isOpaque(folder)) this.#toAlter(folder).isOpaque = isOpaque;
  }

  opaqueFolders(): TreePath[] {
    return [...this.listings.keys().filter((folder) => this.isOpaque(folder))];
  }

  *[Symbol.iterator](): Generator<[TreePath, Found]> {
    for (const { paths } of this.listings.values()) yield* paths;
  }

  #toAlter(folder: TreePath): Listing {
    const listing: Listing = this.listings.get(folder) ?? { paths: new Map(), isOpaque: false };
    listing.fingerprint = undefined;
    this.listings.set(folder, listing);
    return listing;
  }
}
