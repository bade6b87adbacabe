// A plan's story in plain words. The text holds what agents wrote, so whoever shows it must escape it.
import type { ChangedFiles, PlanSummary, StoryRow } from "../../runtime/protocol/story.ts";
import { counted, withCommas } from "./counted.ts";
import { eventHeadline } from "./event-sentence.ts";

export interface Outcome {
  text: string;
  tone: "good" | "info" | "warn" | "bad" | "";
}

const JOB_OUTCOMES: Record<NonNullable<StoryRow["state"]>, Outcome> = {
  queued: { text: "queued", tone: "" },
  awaiting_approval: { text: "waits for you", tone: "warn" },
  running: { text: "running", tone: "info" },
  succeeded: { text: "done", tone: "good" },
  failed: { text: "failed", tone: "bad" },
  denied: { text: "refused", tone: "bad" },
  cancelled: { text: "cancelled", tone: "" },
  unknown: { text: "outcome unknown", tone: "warn" },
};

const REFUSAL_EVENTS = ["ctx.denied", "host.refused", "plan.rollback_denied", "plan.apply_denied"];
const FAILURE_EVENTS = ["process.changes_dropped", "plan.apply_failed", "plan.undo_failed"];

export const isRefusal = ({ type, state }: StoryRow): boolean =>
  state === "denied" || REFUSAL_EVENTS.includes(type);

export function outcomeOf(row: StoryRow): Outcome | undefined {
  const { type, state, exit_code, reason } = row;
  if ((type === "process.ended" || (state === "succeeded" && row.process)) && reason !== undefined)
    return { text: "stopped", tone: "" };
  if (exit_code !== undefined) return { text: `exit ${exit_code}`, tone: exit_code === 0 ? "good" : "bad" };
  if (isRefusal(row)) return JOB_OUTCOMES.denied;
  if (FAILURE_EVENTS.includes(type)) return JOB_OUTCOMES.failed;
  if (state === "succeeded" && row.is_run_by_agent) return { text: "allowed", tone: "" };
  if (state === "succeeded" && row.tool?.endsWith(".start") && row.process)
    return { text: "started", tone: "" };
  return state && JOB_OUTCOMES[state];
}

/** What a rollback did, from its event. An older daemon did not count steps. */
function rollbackText({
  steps_taken_back: taken,
  steps_brought_back: brought,
}: Record<string, unknown>): string {
  const parts = [
    Number(taken) > 0 && `took back ${counted(Number(taken), "step")}`,
    Number(brought) > 0 && `brought back ${counted(Number(brought), "step")}`,
  ].filter(Boolean);
  return parts.length > 0 ? `A rollback ${parts.join(" and ")}` : "The plan was rolled back";
}

/** The words for a row that is no job. Its `subject`, if it has one, follows them. */
export function headlineOf({ type, context = {}, reason, models }: StoryRow): string {
  if (type === "model_requests") return counted(models?.requests ?? 0, "model request");
  if (type === "plan.created") return "The plan was opened";
  if (type === "plan.rolled_back") return rollbackText(context);
  if (type === "process.changes_staged") return "A running program wrote";
  if (type === "process.ended") return "A process ended";
  return eventHeadline({ type, context, reason });
}

export const titleOf = (row: StoryRow): string =>
  [row.type === "job" ? row.tool : headlineOf(row), row.subject].filter(Boolean).join(" ");

/** The reason, unless the headline says it already. */
export const reasonOf = (row: StoryRow): string | undefined =>
  row.type === "plan.applied" || row.reason === `${headlineOf(row)}.` ? undefined : row.reason;

/** By the id of the job that called them. Rows whose caller is not among these are under "". */
export function byCaller(rows: StoryRow[]): Map<string, StoryRow[]> {
  const ids = new Set(rows.map(({ id }) => id));
  return Map.groupBy(rows, ({ parent }) => (parent && ids.has(parent) ? parent : ""));
}

export const CHANGE_SIGNS = { added: "+", modified: "~", deleted: "−" };

export const branchesText = (branches: string[]): string =>
  `Commits become as they were then too, on ${branches.length === 1 ? "the branch" : "the branches"} ${branches.join(", ")}.`;

/** What follows the first few entries of a list. Empty if those stand for all files. */
export function otherFilesText({ count, is_at_least, listed }: ChangedFiles, entries: number): string {
  const named = listed.slice(0, entries).reduce((sum, { files = 1 }) => sum + files, 0);
  if (count <= named) return is_at_least ? "and perhaps more" : "";
  return `and ${is_at_least ? "at least " : ""}${withCommas(count - named)} more`;
}

/** What a plan waits for from the operator, a phrase for each kind. */
export function waitsOf({ waiting, unknown_jobs }: PlanSummary): string[] {
  return [
    waiting.apply > 0 && "its apply",
    waiting.rollback > 0 && "a rollback",
    waiting.call > 0 && counted(waiting.call, "call"),
    waiting.host > 0 && counted(waiting.host, "host"),
    unknown_jobs > 0 && counted(unknown_jobs, "unknown outcome"),
  ].filter((phrase) => phrase !== false);
}
