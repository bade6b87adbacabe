// An event of the audit log in plain words. The text holds what agents wrote, so whoever shows it must escape it.
import { formatUsd } from "../../runtime/base/money.ts";
import type { EventType } from "../../runtime/protocol/events.ts";
import type { EventView } from "../../runtime/protocol/shapes.ts";
import { counted } from "./counted.ts";

type Context = EventView["context"];
type Event = Pick<EventView, "type" | "context" | "reason" | "guard_name">;
type Wording = string | ((context: Context, event: Event) => string);

const money = (usd: unknown): string => formatUsd(Number(usd));
const many = (count: unknown, noun: string): string => counted(Number(count ?? 0), noun);
const listOf = (items: unknown): string => (Array.isArray(items) ? items.join(", ") : "");
const exited = (code: unknown): string => (typeof code === "number" ? ` with exit code ${code}` : "");
const costing = (cost: unknown): string => (cost ? `, and cost ${money(cost)}` : "");

const OPERATIONS: Record<string, string> = { "plan.apply": "the apply", "plan.rollback": "the rollback" };

/** What an approval is for. Its `tool` also stands for a host, an apply or a rollback. */
function asked(tool: unknown): string {
  const name = String(tool);
  if (name.startsWith("host:")) return `access to ${name.slice("host:".length)}`;
  return Object.hasOwn(OPERATIONS, name) ? `${OPERATIONS[name]}` : `a call of ${name}`;
}

/** Who or what let something through. */
function allowedBy({ guard_name: rule }: Event): string {
  if (rule === "approval") return ", as the operator had approved it";
  if (rule === "grant") return " under a grant";
  if (rule === "operator") return " at the operator's request";
  return rule ? ` under the rule ${rule}` : "";
}

function applied({ files, branches }: Context, what: string): string {
  const made = listOf(branches);
  if (made && !files) return `${what} was put on the branch ${made}`;
  return `${what} was applied, which changed ${many(files, "file")}${made && ` and made the branch ${made}`}`;
}

function sessionChange({ max_cost, allowed_hosts }: Context): string {
  if (allowed_hosts) return `The session may now reach ${listOf(allowed_hosts) || "no host"}`;
  return max_cost === null
    ? "The session's cap was removed"
    : `The session's cap was set to ${money(max_cost)}`;
}

// biome-ignore format: one event to a line
const WORDINGS: Record<EventType, Wording> = {
  "job.admitted": ({ tool, attempt }, event) => `${tool} started${Number(attempt) > 1 ? ` attempt ${attempt}` : ""}${allowedBy(event)}`,
  "job.queued": ({ tool }, event) => `${tool} was queued${allowedBy(event)}`,
  "job.denied": ({ tool }) => `${tool} was refused`,
  "job.retry_denied": ({ tool }) => `${tool} was refused another attempt`,
  "job.attempt_failed": ({ tool, attempt }) => `Attempt ${attempt} of ${tool} failed`,
  "job.succeeded": ({ tool, exit_code, cost, changed_paths }) => `${tool} ${exit_code ? `exited with ${exit_code}` : "finished"}${changed_paths ? ", with changes to files" : ""}${costing(cost)}`,
  "job.failed": ({ tool, cost }) => `${tool} failed${costing(cost)}`,
  "job.cancelled": ({ tool }) => `${tool} was stopped before it finished`,
  "job.unknown": ({ tool }) => `${tool} may or may not have taken effect`,
  "job.cancelling": ({ tool }) => `${tool} was told to stop`,
  "job.log": "The tool logged",
  "job.progress": ({ done, total }) => typeof done === "number" ? `The tool has done ${done}${total ? ` of ${total}` : ""}` : "The tool reported",
  "job.resolved": ({ tool, verdict }) => `The operator found that ${tool} ${verdict === "took_effect" ? "took effect" : "had no effect"}`,
  "ctx.denied": ({ tool, method }) => `${tool} was refused the use of ctx.${method}`,

  "process.started": "A background process started",
  "process.ended": ({ exit_code }) => `A background process ended${exited(exit_code)}`,
  "process.changes_staged": "Background processes changed files",
  "process.changes_dropped": "What background processes wrote could not be staged",
  "wrap.started": ({ command }) => `The wrapped program ${command} started`,
  "wrap.ended": ({ exit_code }) => `The wrapped program ended${exited(exit_code)}`,

  "host.reached": ({ host, port, tool }) => `${tool ?? "A program"} connected to ${host}:${port}`,
  "host.refused": ({ host, port, tool }) => `${tool ?? "A program"} was refused access to ${host}:${port}`,
  "host.limit_met": "The plan has tried as many hosts as are recorded",

  "approval.requested": ({ tool }) => `The operator was asked about ${asked(tool)}`,
  "approval.approved": ({ tool }) => `The operator approved ${asked(tool)}`,
  "approval.denied": ({ tool }) => `The operator denied ${asked(tool)}`,
  "approval.expired": ({ tool }) => `Nobody decided in time on ${asked(tool)}`,
  "approval.withdrawn": ({ tool }) => `The question about ${asked(tool)} was withdrawn`,

  "grant.created": ({ name, scope }) => `The operator allowed ${name} for this ${scope}, without being asked again`,
  "grant.revoked": ({ name, scope }) => `The operator revoked the grant of ${name} for this ${scope}`,
  "grant.ended": ({ name, scope }) => `The grant of ${name} for this ${scope} ended`,

  "cost.recorded": ({ cost, label }) => `${money(cost)} was recorded as spent on ${label}`,
  "cost.overrun": "A call cost more than was held for it",
  "cost.unmetered": "A model's reply was charged its whole hold",
  "cost.assumed": ({ model, priced_as }) => `${model} is charged at the price of ${priced_as}`,
  "budget.warning": "A cap is near",
  "breaker.tripped": "The breaker stopped the session",
  "breaker.reset": "The session's breaker was reset",

  "plan.created": ({ profile }) => `A plan was opened with the profile ${profile}`,
  "plan.phase_changed": ({ phase }) => phase === "apply" ? "The plan is ready to apply its changes" : "The plan began to make changes",
  "plan.paused": "The operator paused the plan",
  "plan.resumed": "The operator resumed the plan",
  "plan.closed": "The plan was closed",
  "plan.cancelled": "The plan was cancelled",
  "plan.discarded": "The plan was discarded",
  "plan.forwarded": ({ port, local_port }) => `Port ${port} of the plan's jail was forwarded to port ${local_port}`,
  "plan.forward_stopped": ({ port }) => `Port ${port} of the plan's jail is no longer forwarded`,
  "plan.guardrails_imported": "The plan's guardrails were imported",
  "trail.imported": "A decision of another plan was imported",
  "plan.rollback_admitted": (_, event) => `A rollback began${allowedBy(event)}`,
  "plan.rollback_denied": "A rollback was refused",
  "plan.rolled_back": ({ steps_taken_back: back, steps_brought_back: again }) => `The plan was rolled back${back ? `, which took back ${many(back, "step")}` : ""}${again ? `, and brought back ${many(again, "step")}` : ""}`,
  "plan.merged": ({ paths, unresolved }) => `The user's changes to ${many(paths, "file")} were merged into the plan${unresolved ? `, with conflicts in ${unresolved}` : ""}`,
  "plan.apply_admitted": (_, event) => `An apply began${allowedBy(event)}`,
  "plan.apply_denied": "An apply was refused",
  "plan.apply_failed": "An apply failed",
  "plan.partly_applied": (context) => applied(context, "A part of the plan"),
  "plan.applied": (context) => applied(context, "The plan"),
  "plan.undo_admitted": "An undo began",
  "plan.undo_failed": "An undo failed",
  "plan.undone": ({ files }) => `An apply was undone${files ? `, which changed back ${many(files, "file")}` : ""}`,
  "plan.branches_removed": ({ branches, kept_branches: kept }) => `The undo removed ${listOf(branches) || "no branch"}${listOf(kept) && `, and kept ${listOf(kept)}`}`,
  "plan.restore_failed": "Files are half changed, and could not be restored",
  "plan.files_left": "Files may hold part of an apply or undo",

  "tool.activated": ({ tool }) => `${tool} was set up for the plan`,
  "tool.deactivating": ({ tool }) => `${tool} is cleaning up`,
  "tool.log": ({ tool }) => `${tool} logged`,
  "tool.deactivated": ({ tool }) => `${tool} was shut down for the plan`,
  "tool.loaded": ({ tool }) => `The tool ${tool} was loaded`,
  "tool.removed": ({ tool }) => `The tool ${tool} was removed`,
  "tool.broken": ({ tool }) => `The tool ${tool} could not be loaded`,
  "tool.suspended": ({ tool }) => `The tool ${tool} was suspended`,
  "tool.accepted": ({ tool }) => `The operator accepted the change to ${tool}`,
  "mcp.listing": ({ server }) => `The MCP server ${server} was asked for its tools`,
  "mcp.started": ({ server }) => `The MCP server ${server} started`,
  "mcp.failed": ({ server }) => `The MCP server ${server} failed`,
  "mcp.logged_in": ({ server }) => `The operator logged in to the MCP server ${server}`,
  "mcp.logged_out": ({ server }) => `The login to the MCP server ${server} was erased`,

  "session.created": ({ name, max_cost }) => `${name ? `The session ${name}` : "A session"} was created${typeof max_cost === "number" ? ` with a cap of ${money(max_cost)}` : ""}`,
  "session.updated": sessionChange,
  "session.identified": ({ client }) => `The session's client calls itself ${client}`,
  "session.paused": "The operator paused the session",
  "session.resumed": "The operator let the paused session go on",
  "session.revoked": ({ locked_out }) => `The session's token was revoked${locked_out ? ", and its client locked out" : ""}`,
  "session.readmitted": "The operator let the session's client have a new one",
  "profile.added": ({ kind, name }) => `The ${kind} profile ${name} was saved`,
  "profile.removed": ({ kind, name }) => `The ${kind} profile ${name} was removed`,
  "secret.set": ({ name }) => `The secret ${name} was set`,
  "secret.removed": ({ name }) => `The secret ${name} was removed`,
  "ui.signed_in": "A browser logged in to the page",
  "ui.signed_out": ({ all }) => all ? "Every browser was signed out" : "A browser was signed out",
  "webhook.failed": "A notice could not be delivered to the webhook",
  "config.reloaded": ({ changed }) => `The config was read again${listOf(changed) && `, with changes to ${listOf(changed)}`}`,
  "config.refused": "The saved config was refused",
  "daemon.started": ({ version }) => `The daemon started, in version ${version}`,
  "daemon.stopped": "The daemon stopped",
  "daemon.paused": "All work was paused",
  "daemon.resumed": "All work was resumed",
  "daemon.upgraded": ({ backup }) => `The home was upgraded, after a backup into ${backup}`,
  "daemon.restored": ({ backup_at }) => `The daemon started on the backup of ${backup_at}`,
  "audit.pruned": ({ events }) => `The log was pruned of its oldest ${many(events, "event")}`,
};

/** What happened, without the event's `reason` and without a full stop. */
export function eventHeadline(event: Event): string {
  // A later daemon may have more types.
  const wording = WORDINGS[event.type as EventType] ?? event.type;
  return typeof wording === "string" ? wording : wording(event.context, event);
}

/** What happened and, if the event says more than that, why. */
export function eventSentence(event: Event): string {
  const headline = eventHeadline(event);
  const reason = event.reason?.trimEnd();
  const isRepeated = event.type === "plan.applied" || reason?.startsWith(headline);
  return reason && !isRepeated ? `${headline}: ${reason}` : `${headline}.`;
}
