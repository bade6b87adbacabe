import { join } from "node:path";
import { eachPaced } from "../base/paced.ts";
import { Blobs } from "./changes/blobs.ts";
import { blobsOf, ChangeSet, diskBytesOf, type Edit } from "./changes/changes.ts";
import type { StageParts } from "./changes/draft-files.ts";
import { SeenCopies } from "./changes/seen-files.ts";
import { StagedTree } from "./changes/staged-tree.ts";
import { DiskQuota, type QuotaSettings } from "./disk/disk-quota.ts";
import type { OwnerAccess } from "./disk/owner-access.ts";
import type { Tree } from "./tree/tree.ts";

export interface StageSettings extends QuotaSettings {
  folder: string;
  ownerAccess: OwnerAccess;
}

/** All that revisions change of a stage. */
export interface StageState {
  changes: ChangeSet;
  /** The hashes of the blobs that any revision uses. */
  hashes: Set<string>;
  /** The disk space that those take. */
  bytes: number;
}

function addTo(state: StageState, [path, change]: Edit): void {
  state.changes.set(path, change);
  for (const file of blobsOf(change)) {
    if (!state.hashes.has(file.hash)) state.bytes += diskBytesOf(file);
    state.hashes.add(file.hash);
  }
}

/** One plan's version of a workspace. It takes no room on disk until the plan uses its files. */
export class Stage implements StageParts {
  readonly tree: StagedTree;
  readonly quota: DiskQuota;
  readonly seenCopies: SeenCopies;
  readonly ownerAccess: OwnerAccess;
  #state: StageState = { changes: new ChangeSet(), hashes: new Set(), bytes: 0 };

  constructor(workspace: Tree, settings: StageSettings) {
    this.tree = new StagedTree(workspace, this.#state.changes, new Blobs(join(settings.folder, "blobs")));
    this.quota = new DiskQuota(settings, () => this.#state.bytes);
    this.seenCopies = new SeenCopies(join(settings.folder, "seen"), this.quota);
    this.ownerAccess = settings.ownerAccess;
  }

  /** The folder for a stage's projections. They are caches, which can be removed whenever no daemon runs. */
  static projectionsIn(folder: string): string {
    return join(folder, "projections");
  }

  load(edits: Iterable<Edit>): void {
    for (const edit of edits) addTo(this.#state, edit);
  }

  /** Makes the edits, and returns the edits that would undo them. */
  edit(edits: Edit[]): Edit[] {
    const undo = edits.map(([path]): Edit => [path, this.tree.changes.get(path)]);
    this.load(edits);
    return undo.reverse();
  }

  /** What the stage would be with these edits. It changes nothing. */
  async stateWith(edits: Edit[]): Promise<StageState> {
    const { changes, hashes, bytes } = this.#state;
    const state = { changes: new ChangeSet(), hashes: new Set<string>(), bytes };
    await eachPaced(changes.snapshot(), ([path, change]) => state.changes.set(path, change));
    await eachPaced(hashes, (hash) => state.hashes.add(hash));
    await eachPaced(edits, (edit) => addTo(state, edit));
    return state;
  }

  /** Takes on a state at once, which uses it up. Returns the state that it had. */
  become(state: StageState): StageState {
    const before = { ...this.#state, changes: state.changes };
    this.tree.changes.exchangeWith(state.changes);
    this.#state = { ...state, changes: this.tree.changes };
    return before;
  }

  /** Removes the blobs that neither a revision nor the `coming` edits use. No job may be writing meanwhile. */
  async removeUnusedBlobs(coming: Edit[] = []): Promise<void> {
    const needed = new Set<string>();
    // With nothing to wait for, the removal is queued before this returns.
    if (coming.length > 0)
      await eachPaced(coming, ([, change]) => {
        for (const { hash } of blobsOf(change)) needed.add(hash);
      });
    await this.tree.blobs.removeAllBut((hash) => this.#state.hashes.has(hash) || needed.has(hash));
  }
}
