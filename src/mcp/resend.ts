// Decides what to do when an agent repeats a call whose result it has not received. It may want that result,
// or a new run on files that it has changed since.
import { isObject } from "../../runtime/base/json.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import type { JobView, ToolView } from "../../runtime/protocol/shapes.ts";
import type { SessionApi } from "./api.ts";
import { isCommand, isProcessTool } from "./shell-tools.ts";

/**
 * - `join` answers with the earlier job.
 * - `join_outdated` also warns that its result may be out of date.
 * - `run_again` runs it on the changed files, and says that it has run before.
 * - `new_call` runs it as a call of its own.
 */
export type ResendVerdict = "join" | "join_outdated" | "run_again" | "new_call";

export interface ResendContext {
  api: SessionApi;
  toolOf(name: string): ToolView | undefined;
  /** The jobs whose results the agent has not been given. */
  unread: Set<string>;
  /** Whether a request is still waiting for the earlier job. */
  isAwaited: boolean;
}

/** Whether the plan's files have changed since a job saw them. */
type Change = "none" | "possible" | "certain";

const callsTools = ({ grants }: ToolView): boolean => (grants.tools as string[]).length > 0;
const writesFiles = (tool: ToolView | undefined): boolean =>
  tool?.grants.workspace === "write" && tool.effect !== "read";

export async function judgeResend(job: JobView, context: ResendContext): Promise<ResendVerdict> {
  const tool = context.toolOf(job.tool);
  // A client sends a call again only once it has given up on the first, so this input is meant twice.
  if (job.tool === "shell.write" && context.isAwaited) return "new_call";
  // A job that awaits approval has not seen the files yet. A refusal or an unknown outcome must reach the
  // agent before the call is tried again.
  if (!tool || ["awaiting_approval", "denied", "unknown"].includes(job.state)) return "join";
  const plan = await context.api.call("plan.get", { id: job.plan });
  const hasPlanEnded = plan.ended_at !== null;
  if (hasPlanEnded && job.attempts === 0) return "run_again";

  if (isProcessTool(job.tool)) return judgeProcessCall(job, context.api);

  const { rollbacks, merges } = await revisionsSince(job, context);
  const wasDropped = hasPlanEnded && (plan.state !== "applied" || job.state === "cancelled");
  // Job ids sort by time, so this finds a rollback to a checkpoint before the job.
  const wasUndone =
    wasDropped || rollbacks.some(({ context: { job: before } }) => before && `${before}` <= job.id);
  if (wasUndone && job.state === "succeeded" && tool.effect === "write") return "run_again";

  if (tool.grants.workspace === "none" && !callsTools(tool)) return "join";
  // An apply leaves the files as the job saw them, but the session's later plans may have changed them.
  const scope = hasPlanEnded ? {} : { plan: job.plan };
  const change =
    wasDropped || rollbacks.length + merges.length > 0
      ? "certain"
      : await changeByOtherJobs(job, tool, scope, context);
  if (change === "none") return "join";
  return change === "certain" && (await isRepeatable(job, tool, context)) ? "run_again" : "join_outdated";
}

/** A background process sees every edit at once, so changed files are no reason to repeat a call to it. */
async function judgeProcessCall(job: JobView, api: SessionApi): Promise<ResendVerdict> {
  if (!job.ended_at) return "join";
  if (job.state !== "succeeded") return "new_call";
  if (job.tool === "shell.start") {
    const { events } = await api.call("events.list", { job: job.id, type: "process.ended" });
    const wasStopped = events.some(({ reason }) => reason);
    return wasStopped ? "new_call" : "join";
  }
  if (job.tool === "shell.write") {
    // An agent that has read since then is answering what it saw.
    const { jobs } = await api.call("job.list", { plan: job.plan, limit: LIMITS.list_entries });
    const hasRead = jobs.some(
      ({ id, tool, ended_at = "" }) => tool === "shell.read" && id > job.id && ended_at >= `${job.ended_at}`,
    );
    return hasRead ? "new_call" : "join_outdated";
  }
  // A new read would skip the output that the earlier one took.
  return job.tool === "shell.read" && isObject(job.output) && job.output.output !== "" ? "join" : "new_call";
}

/** The events of the rollbacks and merges that have changed files since the job began. */
async function revisionsSince({ id, plan, attempts }: JobView, { api }: ResendContext) {
  if (attempts === 0) return { rollbacks: [], merges: [] };
  const [admitted] = (await api.call("events.list", { job: id, type: "job.admitted" })).events;
  const since = async (type: string) => {
    const { events } = await api.call("events.list", { plan, type, after: admitted?.seq ?? 0 });
    return events.filter(({ context }) => context.paths !== 0);
  };
  return { rollbacks: await since("plan.rolled_back"), merges: await since("plan.merged") };
}

async function changeByOtherJobs(
  job: JobView,
  tool: ToolView,
  scope: { plan?: string },
  context: ResendContext,
): Promise<Change> {
  const { api, toolOf, unread } = context;
  const approval = job.approval ? await api.call("approval.get", { id: job.approval }) : undefined;
  const letThroughAt = approval?.decided_at ?? job.created_at;
  // Writing jobs run one at a time, so they saw every earlier write. Any other job may have overlapped one.
  const sawFilesAt = tool.effect === "write" ? job.ended_at : letThroughAt;
  const wasSentLater = ({ id, created_at }: JobView): boolean => id > job.id && created_at >= letThroughAt;
  const endedLater = ({ ended_at }: JobView): boolean =>
    job.ended_at !== undefined && (ended_at === undefined || ended_at > `${sawFilesAt}`);

  const { jobs } = await api.call("job.list", { ...scope, limit: LIMITS.list_entries });
  const { events } = await api.call("events.list", {
    ...scope,
    type: "job.succeeded",
    limit: LIMITS.list_entries,
  });
  const changedPaths = new Map(events.map((event) => [event.job, event.context.changed_paths]));
  const writes = jobs.filter(
    (other) =>
      ![other.id, other.parent].includes(job.id) &&
      ["queued", "running", "succeeded"].includes(other.state) &&
      writesFiles(toolOf(other.tool)) &&
      changedPaths.get(other.id) !== 0 &&
      (wasSentLater(other) || endedLater(other)),
  );
  // An undelivered command is no certain change. Otherwise two commands that are resent alternately would
  // restart each other for ever.
  const isPendingProgram = ({ id, parent, tool }: JobView): boolean =>
    parent ? unread.has(parent) : unread.has(id) && isCommand(toolOf(tool));
  // Where no count is known, as before a job ends, only an edit can be expected to change something.
  const changesFiles = ({ id, tool }: JobView): boolean =>
    changedPaths.get(id) !== undefined || (toolOf(tool)?.effect === "write" && !toolOf(tool)?.grants.exec);
  // Calls that awaited approval together do not outdate each other, or the person would be asked again.
  if (
    writes.some(
      (other) => changesFiles(other) && !isPendingProgram(other) && (!approval || wasSentLater(other)),
    )
  )
    return "certain";
  const isListCut = jobs.length === LIMITS.list_entries && jobs.every(({ id }) => id !== job.id);
  return writes.length > 0 || isListCut ? "possible" : "none";
}

/**
 * Whether a job is safe to run again: a read, a command, or a script that touched only staged files. An edit
 * or an external call never is, nor is a job that has started or written to a background process.
 */
async function isRepeatable(job: JobView, tool: ToolView, { api, toolOf }: ResendContext): Promise<boolean> {
  if (tool.effect === "external" || (tool.effect === "write" && !isCommand(tool))) return false;
  const started = await api.call("events.list", { job: job.id, type: "process.started", limit: 1 });
  if (started.events.length > 0) return false;
  if (!callsTools(tool)) return true;
  // A script that is still running may yet make any call.
  if (!job.ended_at) return false;
  const { jobs } = await api.call("job.list", { parent: job.id, limit: LIMITS.list_entries });
  const keptToStage = (child: JobView): boolean => {
    if (["shell.start", "shell.write"].includes(child.tool)) return false;
    const called = toolOf(child.tool);
    return called !== undefined && called.effect !== "external" && !callsTools(called) && !child.approval;
  };
  return jobs.length < LIMITS.list_entries && jobs.every(keptToStage);
}
