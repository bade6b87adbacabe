// Keeps the record of what an agent has read true across an apply or an undo.
import { collectPaced, eachPaced } from "../../sandbox/base/paced.ts";
import { isSurveyed } from "../../sandbox/files/changes/baseline.ts";
import type { ChangeSet, FileChange } from "../../sandbox/files/changes/changes.ts";
import { isSeenVersion, type SeenFile, UNREAD } from "../../sandbox/files/changes/seen-files.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { LIMITS } from "../base/limits.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";

type Seen = [TreePath, SeenFile];

const FILES_PER_COMMIT = 1000;

/** New records of what was read. If a crash loses some, files are only marked for a person more often. */
export class SeenAfterTransfer {
  readonly #plan: Plan;
  readonly #files: Seen[];

  private constructor(plan: Plan, files: Seen[]) {
    this.#plan = plan;
    this.#files = files;
  }

  /** An applied file counts as read, unless the plan only edited around a change of the user's that the agent never read. */
  static async ofApply(
    store: Store,
    plan: Plan,
    steps: FileChange[],
    staged: ChangeSet | undefined,
  ): Promise<SeenAfterTransfer> {
    const seenAfter = ({ path, to }: FileChange): SeenFile => {
      if (to?.type === "symlink") return { target: to.target };
      if (to?.type !== "file") return null;
      const change = staged?.get(path);
      if (change?.unread !== "kept") return { file: to };
      const seen = store.seenFiles.find(plan.id, path);
      return seen !== undefined && isSeenVersion(seen, change.base) ? { file: to } : UNREAD;
    };
    // There is room for only so many, so installed packages come last.
    const [first, last]: [Seen[], Seen[]] = [[], []];
    await eachPaced(steps, (step) =>
      (isSurveyed(step.path) ? first : last).push([step.path, seenAfter(step)]),
    );
    return new SeenAfterTransfer(plan, first.concat(last));
  }

  /** An undo is a change of the user's, and the agent still has the applied files in mind. */
  static async ofUndo(plan: Plan, steps: FileChange[]): Promise<SeenAfterTransfer> {
    const files = await collectPaced(steps, ({ path, from }): Seen | undefined => {
      if (from?.type === "file") return [path, UNREAD];
      return from === null && plan.ended_ms === null ? [path, null] : undefined;
    });
    return new SeenAfterTransfer(plan, files);
  }

  /** Call it in the commit that ends the transfer. */
  noteFirst(tx: Transaction): void {
    this.#note(tx, 0);
  }

  /** Call it after that commit. */
  async noteRest(store: Store): Promise<void> {
    for (let start = FILES_PER_COMMIT; start < this.#files.length; start += FILES_PER_COMMIT)
      await store.commit((tx) => this.#note(tx, start)).catch(() => {});
  }

  #note(tx: Transaction, start: number): void {
    const { id, session } = this.#plan;
    const files = this.#files.slice(start, start + FILES_PER_COMMIT);
    if (tx.plans.get(id).ended_ms === null) tx.seenFiles.note(id, files);
    else if (tx.sessions.get(session).state === "active")
      tx.seenFiles.noteForLaterPlans(session, files, start < LIMITS.seen_files_per_plan);
  }
}
