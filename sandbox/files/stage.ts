import { join } from "node:path";
import { FairSlots } from "../base/fair-slots.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { Mount } from "../contract/mount.ts";
import { Baseline } from "./changes/baseline.ts";
import { Blobs } from "./changes/blobs.ts";
import { ChangeSet, type Edit, filesIn } from "./changes/changes.ts";
import type { Draft, StageParts } from "./changes/draft.ts";
import { SeenCopies } from "./changes/seen-files.ts";
import { StagedTree } from "./changes/staged-tree.ts";
import { removeFolder } from "./disk/disk.ts";
import { DiskQuota, type QuotaSettings } from "./disk/disk-quota.ts";
import type { OwnerAccess } from "./disk/owner-access.ts";
import { CopyProjection } from "./projection/copy-projection.ts";
import { OverlayProjection } from "./projection/overlay-projection.ts";
import type { Projection } from "./projection/projection.ts";
import type { FileError } from "./tree/paths.ts";
import type { Tree } from "./tree/tree.ts";

const PROJECTIONS = { overlay: OverlayProjection, copy: CopyProjection };
export type Strategy = keyof typeof PROJECTIONS;

export interface StageSettings extends QuotaSettings {
  folder: string;
  ownerAccess: OwnerAccess;
  strategy(): Promise<Strategy>;
}

export interface ProjectionLease extends AsyncDisposable {
  mount: Mount;
  /** Tells what the user has changed in the workspace since the mount. */
  view: Baseline;
  /** Whether the user has since changed files, and the program would still see their old versions. */
  isStale(): Promise<boolean>;
  /**
   * Adds the program's changes since the last call to `draft`.
   * The user's changes since `view` become conflicts.
   */
  collectInto(draft: Draft, view?: Baseline): Promise<void>;
}

/** Called when a program has written more than its plan's quota allows. It must end the program. */
export type OnExcess = (why: FileError) => void;

/** One plan's version of a workspace. It takes no room on disk until the plan uses its files. */
export class Stage implements StageParts {
  readonly tree: StagedTree;
  readonly quota: DiskQuota;
  readonly seenCopies: SeenCopies;
  readonly ownerAccess: OwnerAccess;
  readonly #settings: StageSettings;
  readonly #idle: { projection: Projection; folder: string }[] = [];
  readonly #commands = new FairSlots(SANDBOX_LIMITS.commands_per_plan);
  /** The hashes of the blobs that any revision of the stage uses. */
  readonly #hashes = new Set<string>();
  #bytes = 0;
  #projectionsMade = 0;

  constructor(workspace: Tree, settings: StageSettings) {
    this.tree = new StagedTree(workspace, new ChangeSet(), new Blobs(join(settings.folder, "blobs")));
    this.quota = new DiskQuota(settings, () => this.#bytes);
    this.seenCopies = new SeenCopies(join(settings.folder, "seen"), this.quota);
    this.ownerAccess = settings.ownerAccess;
    this.#settings = settings;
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

  /**
   * Removes the blobs that neither a revision nor the `coming` edits use, and their copies in the projection
   * that was last used. No job may be writing meanwhile.
   */
  async removeUnusedBlobs(coming: Edit[] = []): Promise<void> {
    const needed = new Set(filesIn(coming).map(({ hash }) => hash));
    const { workspace, changes, blobs } = this.tree;
    await blobs.removeAllBut((hash) => this.#hashes.has(hash) || needed.has(hash));
    if (this.#idle.length === 0) return;
    const next = new StagedTree(workspace, new ChangeSet(changes), blobs);
    for (const [path, change] of coming) next.changes.set(path, change);
    // A lease brings the projection up to date. One that fails has removed it, which frees the room too.
    await using _lease = await this.lease(next).catch(() => undefined);
  }

  /**
   * Shows `tree` to one command as real files.
   * With `writes`, the command may write, and its changes join that draft.
   */
  async project<Result>(
    {
      tree,
      signal,
      writes,
    }: { tree: StagedTree; signal: AbortSignal; writes?: { draft: Draft; onExcess: OnExcess } },
    run: (mount: Mount) => Promise<Result>,
  ): Promise<Result> {
    using _slot = await this.#commands.acquire("plan", signal);
    await using lease = await this.lease(tree, writes?.onExcess);
    const result = await run(lease.mount);
    if (writes) await lease.collectInto(writes.draft);
    return result;
  }

  /**
   * Shows `tree` to a program as real files, until the lease is disposed of.
   * Without `onExcess` they are read-only.
   */
  async lease(tree: StagedTree, onExcess?: OnExcess): Promise<ProjectionLease> {
    const { projection, folder } = this.#idle.pop() ?? (await this.#newProjection());
    const view = new Baseline(tree.workspace).survey();
    const mount = await projection.mount(tree, onExcess !== undefined).catch(async (error: unknown) => {
      await removeFolder(folder);
      throw error;
    });
    // Until they are collected, a program's writes take room that the quota does not count.
    let isReusable = !(onExcess && projection.keepsWrites);
    let hasExceeded = false;
    const watching =
      onExcess &&
      this.quota.watch(
        () => projection.writtenBytes(),
        (why) => {
          hasExceeded = true;
          onExcess(why);
        },
      );
    return {
      mount,
      view,
      isStale: async () => (await view.hasOtherNames()) || projection.isBehind(tree),
      async collectInto(draft, since = view) {
        isReusable = false;
        await draft.put(await projection.collect(draft.wholeTree), { kind: "program", view: since });
        isReusable = true;
      },
      [Symbol.asyncDispose]: async () => {
        view[Symbol.dispose]();
        watching?.[Symbol.dispose]();
        if (!isReusable || hasExceeded) return removeFolder(folder);
        await projection.unmount();
        this.#idle.push({ projection, folder });
      },
    };
  }

  async #newProjection(): Promise<{ projection: Projection; folder: string }> {
    const folder = join(Stage.projectionsIn(this.#settings.folder), `${++this.#projectionsMade}`);
    return { projection: new PROJECTIONS[await this.#settings.strategy()](folder), folder };
  }
}
