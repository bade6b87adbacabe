import { chunksOf, collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import {
  type Edit,
  type FileChange,
  isSame,
  isUnderGit,
  type StagedChange,
} from "../../sandbox/files/changes/changes.ts";
import { sortedByPath } from "../../sandbox/files/changes/file-changes.ts";
import type { Stage, StageState } from "../../sandbox/files/stage.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { ChangedFiles } from "../protocol/story.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { RevisionCause } from "../store/tables/story.ts";
import { changedFilesOf } from "./changed-files.ts";

/** One commit writes no more edits than this, so that it stays quick. */
const EDITS_PER_PART = 1000;

/** Edits that are ready to become a stage's next revision. */
export interface Revision {
  plan: string;
  /** The job that has made them, if one has. */
  job?: string | undefined;
  edits: Edit[];
  /** How many paths they really change. */
  changed_paths: number;
  files: ChangedFiles;
  /** Set if their rows have been written ahead. `state` is the stage with them in it. */
  ahead?: { number: number; state: StageState };
}

/** Why a revision is made, for the plan's story. */
export interface RevisionOrigin {
  cause: RevisionCause;
  job?: string | undefined;
  same_as?: number;
}

/** The stored history of the stages. Each revision is a list of edits, and none is removed while its plan is open. */
export class Revisions {
  readonly #store: Store;
  /** For each plan, the one revision whose rows may lie ahead. */
  readonly #writingAhead = new Map<string, Revision>();

  constructor(store: Store) {
    this.#store = store;
  }

  async prepare(stage: Stage, draft: Omit<Revision, "changed_paths" | "files" | "ahead">): Promise<Revision> {
    const { plan, job, edits } = draft;
    const changed = await changesBy(stage, edits);
    const files = await changedFilesOf(stage.tree, changed, LIMITS.story_row_files);
    const revision: Revision = { ...draft, changed_paths: changed.length, files };
    if (edits.length <= EDITS_PER_PART) return revision;

    const number = this.#store.plans.get(plan).revision + 1;
    this.#writingAhead.set(plan, revision);
    const state = await stage.stateWith(edits);
    for (const [part, some] of chunksOf(edits, EDITS_PER_PART).entries()) {
      await this.#store.commit((tx) => {
        if (this.#writingAhead.get(plan) !== revision || tx.plans.get(plan).ended_ms !== null) return;
        if (part === 0) tx.stages.dropFrom(plan, number);
        tx.stages.addPart({ plan, revision: number, part, job }, some);
      });
    }
    revision.ahead = { number, state };
    return revision;
  }

  /** If another revision has come between, what was written ahead is of no use, and all is written now. */
  record(tx: Transaction, stage: Stage, revision: Revision, origin?: RevisionOrigin): void {
    const { plan, job, edits, files, ahead } = revision;
    const number = tx.plans.get(plan).revision + 1;
    if (ahead?.number === number && this.#writingAhead.get(plan) === revision) {
      const before = stage.become(ahead.state);
      tx.onRollback(() => stage.become(before));
    } else {
      tx.stages.dropFrom(plan, number);
      for (const [part, some] of chunksOf(edits, EDITS_PER_PART).entries())
        tx.stages.addPart({ plan, revision: number, part, job }, some);
      const undo = stage.edit(edits);
      tx.onRollback(() => stage.edit(undo));
    }
    this.forget(plan);
    tx.plans.update(plan, { revision: number, changed_files: stage.tree.changes.changedFiles });
    const made: RevisionOrigin =
      origin ?? (job ? { cause: "job", job } : { cause: "transfer", same_as: number - 1 });
    tx.story.addSummary({
      plan,
      seq: tx.audit.nextSeq,
      revision: number,
      cause: made.cause,
      job: made.job ?? null,
      same_as: made.same_as ?? null,
      file_count: files.count,
      files: JSON.stringify(files.listed.map((it) => [it.path, it.change, it.files ?? 0])),
    });
  }

  forget(plan: string): void {
    this.#writingAhead.delete(plan);
  }

  /** The edits that would make the plan's stage what it was at an earlier revision. */
  async editsBackTo({ id, revision }: Plan, earlier: number): Promise<Edit[]> {
    const then = new Map<TreePath, StagedChange | undefined>();
    await eachPaced(this.#store.stages.edits(id, earlier + 1, revision), ([path]) =>
      then.set(path, undefined),
    );
    await this.#fillIn(then, id, earlier);
    return collectPaced(then, (edit) => edit);
  }

  /** What one job changed, whatever has happened to those files since. Undefined if it changed nothing. */
  async changesOfJob({ id, revision }: Plan, job: string): Promise<FileChange[] | undefined> {
    const number = this.#store.stages.revisionOf(id, job);
    return number === undefined || number > revision ? undefined : this.#changesIn(id, number, number);
  }

  async changesOfRevision({ id, revision }: Plan, number: number): Promise<FileChange[] | undefined> {
    return number > revision ? undefined : this.#changesIn(id, number, number);
  }

  /** For a job that only lets a wrapped program do something: what changed from its checkpoint to the next job's. */
  async changesAfter({ id, revision }: Plan, job: string): Promise<FileChange[] | undefined> {
    const checkpoints = this.#store.stages.checkpoints(id);
    const index = checkpoints.findIndex((it) => it.job === job);
    const own = checkpoints[index];
    const next = checkpoints.slice(index + 1).find((it) => it.job !== "" || it.tool.startsWith("plan."));
    return own && this.#changesIn(id, own.revision + 1, next?.revision ?? revision);
  }

  async #changesIn(plan: string, first: number, last: number): Promise<FileChange[] | undefined> {
    const edits = new Map<TreePath, StagedChange | undefined>();
    await eachPaced(this.#store.stages.edits(plan, first, last), ([path, change]) => edits.set(path, change));
    const before = new Map<TreePath, StagedChange | undefined>();
    await eachPaced(edits, ([path]) => isUnderGit(path) || before.set(path, undefined));
    await this.#fillIn(before, plan, first - 1);
    const changes = await collectPaced(edits, (edit) =>
      before.has(edit[0]) ? changeOf(edit, before.get(edit[0])) : undefined,
    );
    return changes.length > 0 ? sortedByPath(changes) : undefined;
  }

  /** Gives each of these paths the change that it had at a revision. */
  #fillIn(paths: Map<TreePath, StagedChange | undefined>, plan: string, revision: number): Promise<void> {
    return eachPaced(
      this.#store.stages.edits(plan, 1, revision),
      ([path, change]) => paths.has(path) && paths.set(path, change),
    );
  }
}

/** What these edits would do to the plan's view of its files. */
export const changesBy = (stage: Stage, edits: Edit[]): Promise<FileChange[]> =>
  collectPaced(edits, (edit) => changeOf(edit, stage.tree.changes.get(edit[0])));

/** What an edit does to the plan's view of its path. Undefined if that stays the same. */
function changeOf([path, after]: Edit, before: StagedChange | undefined): FileChange | undefined {
  const base = (before ?? after)?.base ?? null;
  const [from, to] = [before ? before.entry : base, after ? after.entry : base];
  return isSame(from, to) ? undefined : { path, from, to };
}
