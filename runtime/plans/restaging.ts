// An apply or an undo in an open plan changes the files beneath its stage. The edits that are worked out here give
// the stage its new bases, and leave what the plan sees just as it was.
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import {
  blobsOf,
  type Edit,
  type Entry,
  type FileChange,
  isFolder,
  isSame,
  resembles,
  type StagedChange,
} from "../../sandbox/files/changes/changes.ts";
import { NEW_FOLDER } from "../../sandbox/files/changes/desired.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { unlessDenied } from "../../sandbox/files/disk/owner-access.ts";
import { childOf, parentOf, type TreePath } from "../../sandbox/files/tree/paths.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Revision } from "./revisions.ts";
import type { Stages } from "./stages.ts";
import type { UndoFolders } from "./undo-folders.ts";

type Edits = Map<TreePath, StagedChange | undefined>;

/** What the workspace held at a path before some transfers, and holds after them. */
interface Shift extends Pick<FileChange, "from" | "to">, Pick<StagedChange, "unread"> {
  /** The user changed the path between two of the transfers, so `from` lacks that change and `to` may have it. */
  hasUserChange?: boolean;
}

const unreadOf = ({ changed_by_user, keeps_unread }: FileChange): StagedChange["unread"] =>
  changed_by_user ? "at risk" : keeps_unread && "kept";

const graverOf = (a: StagedChange["unread"], b: StagedChange["unread"]): StagedChange["unread"] =>
  b === "at risk" ? b : (a ?? b);

interface RestagingParts {
  store: Store;
  stages: Stages;
  undoFolders: UndoFolders;
}

export class Restaging {
  readonly #parts: RestagingParts;

  constructor(parts: RestagingParts) {
    this.#parts = parts;
  }

  /** The revision that takes these steps, which are being applied, out of the stage. */
  async afterApply(plan: Plan, steps: FileChange[]): Promise<Revision> {
    const edits: Edits = new Map();
    await eachPaced(steps, ({ path, to }) => edits.set(path, { base: to, entry: to }));
    return this.#parts.stages.prepareRevision(plan.id, await this.#complete(plan, edits));
  }

  /** The revision that stages these steps again, beneath whatever the plan has done to their paths since. */
  async afterUndo(plan: Plan, steps: FileChange[]): Promise<Revision> {
    const staged = this.#treeOf(plan).changes;
    const edits: Edits = new Map();
    await eachPaced(steps, (step) => {
      const { path, from, to } = step;
      const later = staged.get(path);
      const unread = graverOf(unreadOf(step), later?.unread);
      edits.set(path, { ...later, base: from, entry: later ? later.entry : to, unread });
    });
    return this.#parts.stages.prepareRevision(plan.id, await this.#complete(plan, edits));
  }

  /**
   * The revision for an apply that was taken back. The files that it has restored have new stamps, so those that the
   * stage knew by their stamps get the hashes of these steps.
   */
  async afterTakeBack(plan: Plan, steps: FileChange[]): Promise<Revision> {
    const staged = this.#treeOf(plan).changes;
    const edits = await collectPaced(steps, ({ path, from }): Edit | undefined => {
      const change = staged.get(path);
      if (!change || from?.type !== "file" || !resembles(change.base, from)) return undefined;
      return [path, { ...change, base: { ...from, uncopied: "by hash" } }];
    });
    return this.#parts.stages.prepareRevision(plan.id, edits);
  }

  /**
   * Takes the edits that lead back to an earlier `revision`, and bases them on what has been applied or undone since.
   * The plan then sees the files that it saw at that time.
   */
  async rebase(plan: Plan, revision: number, editsBack: Edit[]): Promise<Edit[]> {
    const shifts = await this.#shiftsSince(plan, revision);
    if (shifts.size === 0) return editsBack;
    const edits: Edits = new Map();
    await eachPaced(editsBack, ([path, then]) => {
      const shift = shifts.get(path);
      edits.set(path, shift ? rebased(then, shift) : then);
    });
    return this.#complete(plan, edits);
  }

  async #shiftsSince(plan: Plan, since: number): Promise<Map<TreePath, Shift>> {
    const { transfers } = this.#parts.store;
    const later = transfers
      .of(plan.id)
      .flatMap(({ id, revision, undo_revision }) => [
        { id, revision: revision ?? 0, isUndo: false },
        { id, revision: undo_revision ?? 0, isUndo: true },
      ])
      .filter(({ revision }) => revision > since)
      .sort((a, b) => a.revision - b.revision);
    const shifts = new Map<TreePath, Shift>();
    for (const { id, isUndo } of later) {
      await eachPaced(transfers.steps(id), (step) => {
        const { path, from, to } = step;
        const shift: Shift = isUndo ? { from: to, to: from, unread: unreadOf(step) } : { from, to };
        const earlier = shifts.get(path);
        const hasUserChange = earlier && (earlier.hasUserChange || !isSame(earlier.to, shift.from));
        shifts.set(path, { ...shift, from: (earlier ?? shift).from, hasUserChange });
      });
    }
    return shifts;
  }

  /**
   * Unstages the paths that no longer differ from the user's, keeps the folders above each staged path in the stage,
   * and gives the stage the contents that only the undo folder has.
   */
  async #complete(plan: Plan, edits: Edits): Promise<Edit[]> {
    const { changes: staged, workspace, blobs } = this.#treeOf(plan);
    const pace = pacer();
    const differs = (change: StagedChange | undefined) => change && !isSame(change.base, change.entry);
    const holdsOthers = async (folder: TreePath): Promise<boolean> => {
      for (const name of staged.namesIn(folder)) {
        if (!edits.has(childOf(folder, name)) && staged.get(childOf(folder, name))) return true;
        await pace();
      }
      return false;
    };
    const needed = new Set<TreePath>();
    for (const [path, change] of edits) {
      const stays = differs(change) || ((!change || isFolder(change.entry)) && (await holdsOthers(path)));
      for (let it = path; stays && it !== "" && !needed.has(it); it = parentOf(it)) needed.add(it);
      await pace();
    }

    const complete = await collectPaced(edits, ([path]): Edit | undefined =>
      needed.has(path) ? undefined : [path, undefined],
    );
    const hashes = new Set<string>();
    await eachPaced(needed, (path) => {
      if (!edits.has(path) && staged.get(path)) return;
      const change = edits.get(path) ?? unchangedFolder(unlessDenied(() => workspace.node(path)));
      for (const { hash } of blobsOf(change)) hashes.add(hash);
      complete.push([path, change]);
    });
    await blobs.adopt(this.#parts.undoFolders.blobs(plan.id), hashes);
    return complete;
  }

  #treeOf(plan: Plan): StagedTree {
    const stage = this.#parts.stages.of(plan);
    if (!stage) throw new Error(`the plan ${plan.id} has no stage`);
    return stage.tree;
  }
}

function rebased(then: StagedChange | undefined, { from, to, hasUserChange, ...shift }: Shift): StagedChange {
  // A change that started from another version than the one that was applied over stays in conflict with it.
  if (then && !isSame(then.base, from) && !resembles(then.base, from)) return then;
  const unread = hasUserChange ? "at risk" : graverOf(shift.unread, then?.unread);
  return { ...then, base: to, entry: then ? then.entry : from, unread };
}

/** If the user has removed the folder, the plan makes it again. */
function unchangedFolder(node: { type: string; mode?: number } | undefined): StagedChange {
  if (node?.type !== "directory" || node.mode === undefined) return { base: null, entry: NEW_FOLDER };
  const folder: Entry = { type: "directory", mode: node.mode };
  return { base: folder, entry: folder };
}
