// Tells an agent how its apply, rollback or discard has ended.
import type { CallToolResult } from "@modelcontextprotocol/server";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { Applied } from "../../runtime/protocol/applies.ts";
import type { PlanView } from "../../runtime/protocol/shapes.ts";
import type { SessionApi } from "./api.ts";
import type { McpRequest } from "./jobs.ts";
import { errorResult, pendingResult, textResult } from "./results.ts";

const COMMAND_CHARS = 200;
/** How the log begins the reason for a process that was stopped along with its plan's files. */
const STOPPED_FOR_PLAN = /^the plan /i;

export function appliedText(applied: Partial<Applied> | undefined, plan: PlanView): string {
  const { files, branches = [], warnings = [] } = applied ?? {};
  const isOnlyBranches = branches.length > 0 && files === 0;
  const where = isOnlyBranches
    ? "The changes are applied as commits. The user's working files do not have them."
    : "The changes are applied to the user's files.";
  const next =
    plan.ended_at === null
      ? `The plan goes on. Files that are still staged: ${plan.changed_files}.`
      : "Further work goes into a new plan.";
  const made = branches.length > 0 ? [`New branches: ${branches.join(", ")}.`] : [];
  return [`${where} ${next}`, ...made, ...warnings].join("\n");
}

/** `before` is the checkpoint that the rollback has taken. */
export const rolledBackText = (before: string | undefined): string =>
  `The files are as they were at that checkpoint.${before ? ` ${howToTakeBack(before)}` : ""}`;

export const howToTakeBack = (checkpoint: string): string =>
  `To take this back, call toolward_rollback {"checkpoint": "${checkpoint}"}.`;

/** Says that an operation is done, and which background processes were stopped for it. */
export async function doneResult(
  api: SessionApi,
  plan: string,
  text: string,
  stopped: string[] = [],
): Promise<CallToolResult> {
  if (stopped.length === 0) return textResult(text);
  const { events } = await api.call("events.list", {
    plan,
    type: "process.started",
    limit: LIMITS.list_entries,
  });
  const commands = new Map(events.map(({ context, reason }) => [context.process, reason]));
  const lines = stopped.map(
    (id) => `${id}: ${JSON.stringify(commands.get(id)?.slice(0, COMMAND_CHARS) ?? "")}`,
  );
  const heading = "These background processes were stopped. Start again those that you still need:";
  return textResult([text, heading, ...lines].join("\n"));
}

/** The processes that an operation has stopped, where no answer of the daemon names them. */
export async function stoppedSince(api: SessionApi, plan: string, since: string): Promise<string[]> {
  const { events } = await api.call("events.list", {
    plan,
    type: "process.ended",
    limit: LIMITS.list_entries,
  });
  return events
    .filter(({ at, reason }) => at >= since && STOPPED_FOR_PLAN.test(reason ?? ""))
    .map(({ context }) => `${context.process}`);
}

/** Waits for the approval of an apply, a rollback or a host, until the request's deadline. */
export async function outcomeOf(
  api: SessionApi,
  id: string,
  { deadline_ms }: McpRequest,
): Promise<CallToolResult> {
  const { state, kind, reason, plan, created_at, decided_at } = await api.call("approval.get", {
    id,
    wait_ms: Math.max(1, deadline_ms - Date.now()),
  });
  if (state === "pending") return pendingResult(id, "waits for a person's approval");
  if (kind === "host" && state === "approved")
    return textResult("The host is now allowed. Run the command again.");
  const done = async (text: string): Promise<CallToolResult> =>
    doneResult(api, plan, text, await stoppedSince(api, plan, created_at));
  const applied = kind === "apply" && (await appliedSince(api, plan, state === "approved" && decided_at));
  if (applied) return done(applied);
  if (state !== "approved") return errorResult(`The ${kind} was ${state}${reason ? `: ${reason}` : "."}`);
  const { approvals } = await api.call("approval.list", { plan });
  const again = approvals.find((approval) => approval.kind === kind);
  if (again) {
    const stopped = await stoppedSince(api, plan, created_at);
    const note = stopped.length > 0 ? `. These background processes were stopped: ${stopped.join(", ")}` : "";
    return pendingResult(
      again.id,
      `waits for approval again, because the files changed after it was asked for${note}`,
    );
  }
  if (kind !== "rollback") return errorResult(await whyNotApplied(api, plan, `${decided_at}`));
  const { checkpoints } = await api.call("plan.checkpoints", { id: plan, all: true });
  const taken = checkpoints.find((it) => it.tool === "plan.rollback" && it.created_at >= `${decided_at}`);
  return done(rolledBackText(taken?.id));
}

/** Describes the apply that has ended the plan, or else an approved partial one, if it still stands. */
async function appliedSince(
  api: SessionApi,
  id: string,
  approved_at: string | null | false,
): Promise<string | undefined> {
  const plan = await api.call("plan.get", { id });
  const latest = async (type: string) =>
    (await api.call("events.list", { plan: id, type, limit: 1 })).events[0];
  if (plan.state === "applied") return appliedText((await latest("plan.applied"))?.context, plan);
  const [partly, undone] = await Promise.all(["plan.partly_applied", "plan.undone"].map(latest));
  const stands = approved_at && partly && partly.at >= approved_at && partly.seq > (undone?.seq ?? 0);
  return stands ? appliedText(partly.context, plan) : undefined;
}

/** Only the plan's events say whether a failed apply has left the user's files as they were. */
async function whyNotApplied(api: SessionApi, plan: string, since: string): Promise<string> {
  const lists = await Promise.all(
    ["plan.restore_failed", "plan.apply_failed"].map((type) => api.call("events.list", { plan, type })),
  );
  const failures = lists.flatMap(({ events }) => events).filter(({ at }) => at >= since);
  if (failures.length === 0) return "The apply was approved, but the user has since undone it.";
  const reasons = new Set(failures.sort((a, b) => a.seq - b.seq).map(({ reason }) => reason));
  return `The apply was approved, but failed. Toolward's record for the user says: ${[...reasons].join(" ")}`;
}
