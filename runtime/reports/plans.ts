// What a report says of one plan.
import { pacer } from "../../sandbox/base/pacer.ts";
import { ellipsized } from "../base/ellipsized.ts";
import { messageOf } from "../base/errors.ts";
import { summaryOf } from "../plans/diff.ts";
import type { ChangeReader, PlanChanges } from "../plans/plan-changes.ts";
import { subjectOf } from "../plans/story/subject.ts";
import type { FileListing, Owner, ReportView } from "../protocol/report.ts";
import type { Store } from "../store/store.ts";

type PlanWithFiles = ReportView["waiting"]["unapplied_plans"][number];

const LISTED_FILES = 20;
const TEXT_CHARS = 300;

export const shortened = (text: string): string => ellipsized(text, TEXT_CHARS);

/** A job's command or path. Undefined if it has none, or was pruned. */
export function subjectOfCall({ jobs }: Store, id: string): string | undefined {
  const job = jobs.findAbridged(id);
  return (job && subjectOf(job.tool, JSON.parse(job.input))) || undefined;
}

export function ownerOf({ plans, sessions }: Store, plan: string): Owner {
  const { session, project } = plans.get(plan);
  return { session, session_name: sessions.get(session).name, project };
}

/** Lists the files of plans for one report, in which a plan may appear several times. */
export class PlanLister {
  readonly #store: Store;
  readonly #changes: ChangeReader;
  readonly #listings = new Map<string, FileListing>();
  readonly #pace = pacer();

  constructor(store: Store, changes: ChangeReader) {
    this.#store = store;
    this.#changes = changes;
  }

  /** With what it has staged or, if it has ended, applied. */
  async current(id: string): Promise<PlanWithFiles> {
    const plan = this.#store.plans.get(id);
    // A plan that changes no file may still have commits.
    if (plan.changed_files === 0 && plan.revision === 0)
      return { ...this.#heading(id), files: [], file_count: 0 };
    if (plan.ended_ms !== null) return this.applied(id);
    return this.#list(id, "staged", () => this.#changes.of(plan));
  }

  applied(id: string): Promise<PlanWithFiles> {
    return this.#list(id, "applied", () => this.#changes.appliedOf(this.#store.plans.get(id)));
  }

  #heading(id: string): Omit<PlanWithFiles, keyof FileListing> {
    const { state, changed_files } = this.#store.plans.get(id);
    return { id, ...ownerOf(this.#store, id), state, changed_files };
  }

  async #list(id: string, which: string, read: () => Promise<PlanChanges>): Promise<PlanWithFiles> {
    const heading = this.#heading(id);
    const listing =
      this.#listings.get(`${which} ${id}`) ??
      (await read()
        .then((changes) => summaryOf(changes, LISTED_FILES))
        // One plan's trouble must not hide the rest of the night.
        .catch((error) => ({ files: [], file_count: heading.changed_files, unreadable: messageOf(error) })));
    this.#listings.set(`${which} ${id}`, listing);
    await this.#pace();
    return { ...heading, ...listing };
  }
}
