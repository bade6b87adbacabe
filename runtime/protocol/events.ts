// Every type of event in the audit log. The log takes no other, and the reference is written from this table.

interface EventDefinition {
  meaning: string;
  /** The keys of its `context`, with spaces between them. */
  context?: string;
  /** The row whose life ends with this event. A prune removes the two together. */
  ends?: "job" | "approval" | "plan";
  /** How the report counts it. */
  countsAs?: "charge" | "refusal" | "warning" | "plan activity";
  /** What the gate decided on a call, for `policy.replay`. */
  verdict?: "allow" | "ask" | "deny";
  /** The title under which the webhook and the browser tell someone who is away. */
  notice?: string;
}

const DECISION = "tool digest step again approval tool_version cost attempt counters had_grant";
const ADMISSION = `${DECISION} confidence factors grant`;
const JOB_END = { context: "tool code attempts cost", ends: "job", countsAs: "charge" } as const;
const APPROVAL_END = { context: "approval tool", ends: "approval" } as const;
const OPERATION = "tool covers confidence factors";
const GRANT = "grant kind name tool_version scope project approval";
const TOOL_VERSION = "tool tool_version";

// biome-ignore format: one event to a line
const DEFINITIONS = {
  "job.admitted": { meaning: "The gate let an attempt start.", context: ADMISSION, verdict: "allow" },
  "job.queued": { meaning: "The gate allowed a call, which waits for a slot, a resume, its back-off or an earlier write.", context: ADMISSION, verdict: "allow" },
  "job.denied": { meaning: "The gate refused a call, the operator denied it, or its approval expired.", context: `${DECISION} code input_cut`, verdict: "deny", ends: "job", countsAs: "refusal" },
  "job.retry_denied": { meaning: "The gate refused a further attempt.", context: `${DECISION} code`, countsAs: "refusal" },
  "job.attempt_failed": { meaning: "An attempt failed, and the job goes back to the gate.", context: "tool code attempt backoff_ms" },
  "job.succeeded": { meaning: "The job ended with an output. One that may write to a stage gives `changed_paths`, and a command that exited with an error its `exit_code`.", ...JOB_END, context: `${JOB_END.context} changed_paths exit_code` },
  "job.failed": { meaning: "The job ended with an error.", ...JOB_END },
  "job.cancelled": { meaning: "The job was cancelled.", ...JOB_END },
  "job.unknown": { meaning: "The job ended, and it may or may not have taken effect.", ...JOB_END, notice: "Outcome unknown" },
  "job.cancelling": { meaning: "A running job is being stopped.", context: "tool" },
  "job.log": { meaning: "The tool logged the line in `reason`.", context: "attempt" },
  "job.progress": { meaning: "The tool reported progress, or a command printed output.", context: "done total" },
  "job.resolved": { meaning: "The operator said what became of an `unknown` job.", context: "tool verdict" },
  "ctx.denied": { meaning: "A running tool asked for something that its manifest does not grant.", context: "tool method", countsAs: "refusal" },

  "process.started": { meaning: "A job is about to start the background process in `reason`.", context: "process cwd tty" },
  "process.ended": { meaning: "A background process has ended. If Toolward ended it, `reason` says why.", context: "process exit_code" },
  "process.changes_staged": { meaning: "What background processes and MCP servers wrote between jobs has joined the stage.", context: "changed_paths" },
  "process.changes_dropped": { meaning: "What they wrote could not be staged, and they were ended.", countsAs: "warning" },
  "wrap.started": { meaning: "`toolward wrap` is about to start a program. `checkpoints` is `hooks` or `timed`.", context: "process command client checkpoints", countsAs: "plan activity" },
  "wrap.ended": { meaning: "That program has ended. If Toolward ended it, `reason` says why.", context: "process exit_code blocked_hosts" },

  "host.reached": { meaning: "The proxy is about to connect a plan's jail to this host for the first time.", context: "host port tool grant" },
  "host.refused": { meaning: "A plan's jail was refused this host for the first time.", context: "host port tool", countsAs: "refusal" },
  "host.limit_met": { meaning: "A plan has as many events of the type in `of` as it may. Further such hosts are refused, and not recorded.", context: "of", countsAs: "warning" },

  "approval.requested": { meaning: "A call, rollback, apply or host waits for a person.", context: `rules reasons covers ${ADMISSION}`, verdict: "ask", notice: "Approval needed" },
  "approval.approved": { meaning: "The operator approved.", ...APPROVAL_END },
  "approval.denied": { meaning: "The operator said no.", ...APPROVAL_END },
  "approval.expired": { meaning: "Nobody decided within `approval_timeout_s`.", ...APPROVAL_END },
  "approval.withdrawn": { meaning: "What waited was cancelled or replaced, or a grant has answered it.", ...APPROVAL_END, context: "approval tool grant" },
  "grant.created": { meaning: "The operator approved with `remember`.", context: GRANT },
  "grant.revoked": { meaning: "The operator revoked a grant.", context: GRANT },
  "grant.ended": { meaning: "A grant ended with its plan or session, or was replaced.", context: GRANT },

  "cost.recorded": { meaning: "An agent reported money that it spent elsewhere.", context: "label cost", countsAs: "charge" },
  "cost.overrun": { meaning: "A tool cost more than it declared.", context: "tool reported held", countsAs: "warning" },
  "cost.unmetered": { meaning: "A model's reply ended without its usage, and was charged its hold.", context: "tool model held", countsAs: "warning" },
  "cost.assumed": { meaning: "A model that has no known price is charged at its predecessor's.", context: "model priced_as", countsAs: "warning" },
  "budget.warning": { meaning: "80% of a cap is spent.", context: "scope spent cap", countsAs: "warning", notice: "Budget warning" },
  "breaker.tripped": { meaning: "Too many failures in a row stopped a session.", context: "failures tool", countsAs: "warning", notice: "Session stopped" },
  "breaker.reset": { meaning: "The operator let a stopped session go on." },

  "plan.created": { meaning: "A plan was opened.", context: "profile source action guardrails policy", countsAs: "plan activity" },
  "plan.phase_changed": { meaning: "The plan began to make changes, or asked to apply them.", context: "phase confidence factors" },
  "plan.paused": { meaning: "The operator paused the plan." },
  "plan.resumed": { meaning: "The operator resumed the plan." },
  "plan.closed": { meaning: "The plan was closed.", ends: "plan" },
  "plan.cancelled": { meaning: "The plan was cancelled.", ends: "plan" },
  "plan.discarded": { meaning: "The plan's changes were thrown away.", ends: "plan", countsAs: "plan activity" },
  "plan.forwarded": { meaning: "The operator was given an address for a port of the plan's jail.", context: "port local_port" },
  "plan.forward_stopped": { meaning: "The operator ended that.", context: "port local_port" },
  "plan.guardrails_imported": { meaning: "`plan.import` set the plan's guardrails.", context: "guardrails policy steps spent" },
  "trail.imported": { meaning: "`plan.import` added an entry of another plan's trail.", context: "imported entry" },
  "plan.rollback_admitted": { meaning: "The gate allowed a rollback.", context: OPERATION },
  "plan.rollback_denied": { meaning: "The gate refused a rollback.", context: "tool code counts", countsAs: "refusal" },
  "plan.rolled_back": { meaning: "The stage went back to a checkpoint.", context: "checkpoint job paths steps_taken_back steps_brought_back", countsAs: "plan activity" },
  "plan.merged": { meaning: "The user's newer versions of the plan's files were merged into the stage.", context: "checkpoint paths unresolved", countsAs: "plan activity" },
  "plan.apply_admitted": { meaning: "The gate allowed an apply.", context: OPERATION },
  "plan.apply_denied": { meaning: "The gate refused an apply.", context: "tool code counts needs_person", countsAs: "refusal" },
  "plan.apply_failed": { meaning: "An apply met a conflict or an error, or was cut off." },
  "plan.partly_applied": { meaning: "Some of the plan's changes are in the workspace, and it stays open with the rest.", context: "files digest branches warnings", countsAs: "plan activity" },
  "plan.applied": { meaning: "The plan's changes are in the workspace, or on a branch.", context: "files digest branches warnings", ends: "plan", countsAs: "plan activity" },
  "plan.undo_admitted": { meaning: "An undo began." },
  "plan.undo_failed": { meaning: "An undo met a conflict or an error, or was cut off." },
  "plan.undone": { meaning: "The plan's newest apply was taken out of the workspace.", context: "files applies_left", countsAs: "plan activity" },
  "plan.branches_removed": { meaning: "An undo removed the branches that the apply had made, but for those that have moved since.", context: "branches kept_branches" },
  "plan.restore_failed": { meaning: "An apply or undo was cut off, and the files could not be restored.", countsAs: "warning", notice: "Files half changed" },
  "plan.files_left": { meaning: "An apply or undo was taken back, except in the files in `reason`, which the user had changed meanwhile.", countsAs: "warning" },

  "tool.activated": { meaning: "A tool was started for a plan.", context: TOOL_VERSION },
  "tool.deactivating": { meaning: "Its `deactivate` hook is about to run.", context: TOOL_VERSION },
  "tool.log": { meaning: "That hook logged the line in `reason`.", context: TOOL_VERSION },
  "tool.deactivated": { meaning: "The tool was stopped for the plan.", context: TOOL_VERSION },
  "tool.loaded": { meaning: "A tool was added or changed while the daemon ran.", context: TOOL_VERSION },
  "tool.removed": { meaning: "A tool is no longer there.", context: "tool" },
  "tool.broken": { meaning: "A tool could not be loaded.", context: "tool" },
  "tool.suspended": { meaning: "An MCP server changed a tool, which cannot be called until the change is accepted.", context: "tool" },
  "tool.accepted": { meaning: "The operator accepted that change.", context: "tool definition" },
  "mcp.listing": { meaning: "An MCP server is about to be asked for its tools.", context: "server" },
  "mcp.started": { meaning: "An MCP server was started for a plan.", context: "server" },
  "mcp.failed": { meaning: "An MCP server did not start, or ended by itself.", context: "server" },
  "mcp.logged_in": { meaning: "The operator logged in to a remote MCP server.", context: "server issuer" },
  "mcp.logged_out": { meaning: "The login to a remote MCP server was erased.", context: "server" },

  "session.created": { meaning: "A session was made.", context: "name client made_by profile allowed_profiles allowed_hosts max_cost workspace" },
  "session.updated": { meaning: "The session's cap, or its list of hosts, was changed.", context: "max_cost allowed_hosts" },
  "session.identified": { meaning: "The session's client gave its name.", context: "client name" },
  "session.paused": { meaning: "The operator paused the session." },
  "session.resumed": { meaning: "The operator ended that pause." },
  "session.revoked": { meaning: "The session's token was revoked.", context: "locked_out" },
  "session.readmitted": { meaning: "The operator let the client of a revoked session have a new one." },
  "profile.added": { meaning: "A profile was added or replaced.", context: "kind name definition" },
  "profile.removed": { meaning: "A profile was removed.", context: "kind name" },
  "secret.set": { meaning: "A secret was set. Its value is never logged.", context: "name hosts" },
  "secret.removed": { meaning: "A secret was removed.", context: "name" },
  "ui.signed_in": { meaning: "A browser logged in to the page." },
  "ui.signed_out": { meaning: "A browser was signed out or, with `all`, every browser.", context: "all" },
  "webhook.failed": { meaning: "A notice could not be delivered.", context: "events attempts" },
  "config.reloaded": { meaning: "The config was read again, and these settings differ. Their values are never logged.", context: "changed needs_restart" },
  "config.refused": { meaning: "The saved config has a fault, and the running one stays.", notice: "Config refused" },
  "daemon.started": { meaning: "The daemon started.", context: "version pid" },
  "daemon.stopped": { meaning: "The daemon stopped in good order." },
  "daemon.paused": { meaning: "No more jobs start." },
  "daemon.resumed": { meaning: "Jobs start again." },
  "daemon.upgraded": { meaning: "The home was migrated, after a backup into this folder.", context: "backup" },
  "daemon.restored": { meaning: "The daemon started on a backup.", context: "backup_at" },
  "audit.pruned": { meaning: "The log's oldest events are about to be removed.", context: "before anchor events jobs approvals" },
} satisfies Record<string, EventDefinition>;

export type EventType = keyof typeof DEFINITIONS;

export type WarningType = {
  [Type in EventType]: (typeof DEFINITIONS)[Type] extends { countsAs: "warning" } ? Type : never;
}[EventType];

/** The part of a type before its dot. */
export type EventGroup = EventType extends `${infer Group}.${string}` ? Group : never;

export const EVENTS: Record<EventType, EventDefinition> = DEFINITIONS;

export const eventTypesWhere = (test: (definition: EventDefinition) => unknown): EventType[] =>
  (Object.keys(EVENTS) as EventType[]).filter((type) => test(EVENTS[type]));

export const NOTICE_TYPES = eventTypesWhere(({ notice }) => notice);
