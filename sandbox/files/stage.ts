import { join } from "node:path";
import { Blobs } from "./changes/blobs.ts";
import { ChangeSet, type Edit, filesIn } from "./changes/changes.ts";
import type { StageParts } from "./changes/draft.ts";
import { SeenCopies } from "./changes/seen-files.ts";
import { StagedTree } from "./changes/staged-tree.ts";
import { DiskQuota, type QuotaSettings } from "./disk/disk-quota.ts";
import type { OwnerAccess } from "./disk/owner-access.ts";
import type { Tree } from "./tree/tree.ts";

export interface StageSettings extends QuotaSettings {
  folder: string;
  ownerAccess: OwnerAccess;
}

/** One plan's version of a workspace. It takes no room on disk until the plan uses its files. */
export class Stage implements StageParts {
  readonly tree: StagedTree;
  readonly quota: DiskQuota;
  readonly seenCopies: SeenCopies;
  readonly ownerAccess: OwnerAccess;
  /** The hashes of the blobs that any revision of the stage uses. */
  readonly #hashes = new Set<string>();
  #bytes = 0;

  constructor(workspace: Tree, settings: StageSettings) {
    this.tree = new StagedTree(workspace, new ChangeSet(), new Blobs(join(settings.folder, "blobs")));
    this.quota = new DiskQuota(settings, () => this.#bytes);
    this.seenCopies = new SeenCopies(join(settings.folder, "seen"), this.quota);
    this.ownerAccess = settings.ownerAccess;
  }

  /** The folder for a stage's projections. They are caches, which can be removed whenever no daemon runs. */
  static projectionsIn(folder: string): string {
    return join(folder, "projections");
  }

  /** Makes the edits, and returns the edits that would undo them. */
  edit(edits: Edit[]): Edit[] {
    const { changes } = this.tree;
    const undo = edits.map(([path]): Edit => [path, changes.get(path)]);
    for (const [path, change] of edits) changes.set(path, change);
    for (const { hash, size } of filesIn(edits)) {
      if (!this.#hashes.has(hash)) this.#bytes += size;
      this.#hashes.add(hash);
    }
    return undo.reverse();
  }

  /** Removes the blobs that neither a revision nor the `coming` edits use. No job may be writing meanwhile. */
  async removeUnusedBlobs(coming: Edit[] = []): Promise<void> {
    const needed = new Set(filesIn(coming).map(({ hash }) => hash));
    await this.tree.blobs.removeAllBut((hash) => this.#hashes.has(hash) || needed.has(hash));
  }
}
