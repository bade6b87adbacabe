// Turns a plan's events into the rows of its story.
import { LIMITS } from "../../base/limits.ts";
import { toUsd } from "../../base/money.ts";
import { isoTime } from "../../base/time.ts";
import { AGENT_PREFIX } from "../../policy/client-tools.ts";
import { type ChangedFiles, JOB_END_EVENTS, type StoryRow } from "../../protocol/story.ts";
import type { EventRow } from "../../store/audit/chain.ts";
import type { Store } from "../../store/store.ts";
import type { AbridgedJob } from "../../store/tables/abridged-jobs.ts";
import { failureOf, isModelRequest } from "../../store/tables/job.ts";
import type { Plan } from "../../store/tables/plans.ts";
import type { RevisionSummary } from "../../store/tables/story.ts";
import { joined } from "../changed-files.ts";
import { checkpointOfRevision } from "../checkpoints.ts";
import { Lineage } from "./lineage.ts";
import { subjectOf } from "./subject.ts";

/** Their outputs give the exit code of a background process, whose end has a row of its own. */
const PROCESS_TOOLS = ["shell.read", "shell.write", "shell.stop"];
const STARTING_TOOLS = ["shell.start", "wrap.start"];
const REVISION_EVENTS = ["plan.merged", "plan.rolled_back", "process.changes_staged"];

type Listed = ChangedFiles["listed"][number];

export const filesOf = ({ file_count, files }: RevisionSummary): ChangedFiles => ({
  count: file_count,
  listed: (JSON.parse(files) as [string, Listed["change"], number][]).map(([path, change, count]) => ({
    path,
    change,
    files: count || undefined,
  })),
});

export class StoryRows {
  readonly lineage: Lineage;
  /** Whether a revision's changes are part of the stage now. */
  readonly isInEffect: (revision: number) => boolean;
  readonly #store: Store;
  readonly #plan: Plan;

  constructor(store: Store, plan: Plan) {
    this.#store = store;
    this.#plan = plan;
    this.lineage = new Lineage(store.story.repeats(plan.id));
    this.isInEffect = this.lineage.ancestorsOf(plan.revision);
  }

  /** Undefined for an event that another row tells of. */
  of(event: EventRow): StoryRow | undefined {
    if (!JOB_END_EVENTS.includes(event.type)) return this.#ofOther(event);
    const job = this.#store.jobs.findAbridged(event.job ?? "");
    if (!job) return undefined;
    const row = this.ofJob(job);
    const { changed_paths } = JSON.parse(event.context) as { changed_paths?: number };
    // A wrapped client's writes are staged at its next write, so those of a read's time are not known.
    const isUnstaged = row.is_run_by_agent && !job.writes;
    if (job.attempts === 0 || isUnstaged || row.is_model_request) return row;
    if (row.is_run_by_agent) return { ...row, ...this.#writesAfter(event) };
    return {
      ...row,
      ...this.#stageAt(event, job.writes === 1 && job.state === "succeeded" && changed_paths !== 0),
    };
  }

  ofJob(job: AbridgedJob): StoryRow {
    const { id, tool, state, ended_ms, created_ms } = job;
    const input = JSON.parse(job.input);
    const output = job.output?.startsWith("{") ? JSON.parse(job.output) : {};
    const isAboutProcess = PROCESS_TOOLS.includes(tool);
    const process = isAboutProcess ? input?.process : STARTING_TOOLS.includes(tool) && output.process;
    return {
      id,
      type: "job",
      at: isoTime(created_ms),
      job: id,
      tool,
      subject: (isAboutProcess && this.#commandOf(process)) || subjectOf(tool, input),
      state,
      is_model_request: isModelRequest(job) || undefined,
      is_run_by_agent:
        (tool.startsWith(`${AGENT_PREFIX}.`) && (job.output ?? "null") === "null") || undefined,
      parent: job.parent ?? undefined,
      step: job.step_label ?? undefined,
      attempts: job.attempts,
      duration_ms: ended_ms === null ? undefined : ended_ms - created_ms,
      exit_code: Number.isInteger(output.exit_code) && !isAboutProcess ? output.exit_code : undefined,
      process: typeof process === "string" ? process.slice(0, LIMITS.name_chars) : undefined,
      reason: ended_ms === null ? undefined : failureOf(job)?.message.slice(0, LIMITS.log_line_chars),
      cost: toUsd(job.cost),
    };
  }

  #ofOther(event: EventRow): StoryRow | undefined {
    const { seq, type, at, job, reason } = event;
    if (type === "process.changes_staged" && this.#summaryAt(seq)?.cause === "agent") return undefined;
    const context = type === "plan.created" ? {} : JSON.parse(event.context);
    const row: StoryRow = {
      id: `event_${seq}`,
      type: type as StoryRow["type"],
      at,
      job: job ?? undefined,
      reason: reason ?? undefined,
      context,
      cost: type === "cost.recorded" ? context.cost : 0,
    };
    if (type === "plan.created") return { ...row, checkpoint: this.#checkpointFor(0) };
    if (REVISION_EVENTS.includes(type)) return { ...row, ...this.#stageAt(event, false) };
    if (type !== "process.ended") return row;
    const { process, exit_code } = context;
    const starter = this.#store.jobs.findAbridged(job ?? "");
    const subject =
      this.#commandOf(process) ?? (starter && subjectOf(starter.tool, JSON.parse(starter.input)));
    return { ...row, subject, process, exit_code: exit_code ?? undefined };
  }

  /** What the event's own revision changed, if it has one, and the way back to the stage as it was then. */
  #stageAt({ seq, job }: EventRow, mayHaveChanged: boolean): Partial<StoryRow> {
    const summary = this.#summaryAt(seq);
    if (summary?.seq === seq) return this.#changesIn(summary, filesOf(summary));
    if (summary) return { checkpoint: this.#checkpointFor(summary.revision) };
    // An older daemon kept no summaries. While the plan is open, its edits still name their job.
    const revision = mayHaveChanged ? this.#store.stages.revisionOf(this.#plan.id, job ?? "") : undefined;
    if (revision !== undefined) return this.#changesIn({ revision, cause: "job" }, undefined);
    const [next] = this.#store.story.summariesAfter(this.#plan.id, seq);
    return next?.revision === 1 ? { checkpoint: this.#checkpointFor(0) } : {};
  }

  /** What a wrapped client wrote between the event's job and its next one that may write. */
  #writesAfter(event: EventRow): Partial<StoryRow> {
    let [last, files]: [RevisionSummary?, ChangedFiles?] = [];
    for (const summary of this.#store.story.summariesAfter(this.#plan.id, event.seq)) {
      if (summary.job !== event.job) break;
      last = summary;
      files = files ? joined(files, filesOf(summary), LIMITS.story_row_files) : filesOf(summary);
    }
    return last ? this.#changesIn(last, files) : this.#stageAt(event, false);
  }

  #changesIn(
    { revision, cause }: Pick<RevisionSummary, "revision" | "cause">,
    files: ChangedFiles | undefined,
  ): Partial<StoryRow> {
    const isRollback = cause === "rollback";
    const isTakenBack = isRollback ? this.#isUndone(revision) : !this.isInEffect(revision);
    return {
      files,
      revision,
      taken_back: isTakenBack || undefined,
      checkpoint: isRollback ? undefined : this.#checkpointFor(revision),
      undo_checkpoint: isRollback && !isTakenBack ? this.#checkpointFor(revision - 1) : undefined,
    };
  }

  /** A rollback is undone once the files from before it are back. One that goes further back does not undo it. */
  #isUndone(rollback: number): boolean {
    return !this.isInEffect(rollback) && this.isInEffect(this.lineage.originOf(rollback - 1));
  }

  #checkpointFor(revision: number): string | undefined {
    const { ended_ms, revision: now } = this.#plan;
    const isSame = this.lineage.originOf(revision) === this.lineage.originOf(now);
    return ended_ms !== null || isSame ? undefined : checkpointOfRevision(revision);
  }

  #summaryAt(seq: number): RevisionSummary | undefined {
    const [summary] = this.#store.story.summariesThrough(this.#plan.id, seq);
    return summary;
  }

  #commandOf(process: unknown): string | undefined {
    const row = typeof process === "string" ? this.#store.processes.find(process) : undefined;
    return row?.plan === this.#plan.id ? subjectOf("", row.command) : undefined;
  }
}
