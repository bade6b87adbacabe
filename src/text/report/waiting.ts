import type { Owner, ReportView } from "../../../runtime/protocol/report.ts";
import { counted } from "../counted.ts";
import { changedFilesIn } from "../diff.ts";
import { fileDetails } from "./changes.ts";
import {
  byProject,
  code,
  type Entry,
  inWords,
  name,
  type Phrase,
  phrase,
  prose,
  type Section,
  unlisted,
  who,
} from "./outline.ts";

type Waiting = ReportView["waiting"];
type Approval = Waiting["approvals"][number];
type StagedPlan = Waiting["unapplied_plans"][number];

function requestOf({ kind, tool }: Approval): Phrase {
  if (kind === "host") return phrase`was refused ${code(tool.replace(/^host:/, ""))}, and asks to reach it`;
  if (kind === "call") return phrase`asks to call ${code(tool)}`;
  return [kind === "apply" ? "asks to apply its changes" : "asks to roll back its plan"];
}

function approvalEntry(approval: Approval, staged: StagedPlan | undefined): Entry {
  const { id, kind, at, subject, plan } = approval;
  const read = kind === "apply" ? `toolward plan diff ${plan}` : "toolward approvals";
  return {
    mark: kind === "host" ? "host" : "approval",
    text: phrase`${who(approval)} ${requestOf(approval)}`,
    note: subject ? [code(subject)] : staged && [`Its plan has ${stagedAmount(staged)}.`],
    at,
    details: staged ? fileDetails(staged) : [],
    link: { label: "Decide", path: `inbox?approval=${id}` },
    commands: [read, `toolward approve ${id}`, `toolward deny ${id}`],
  };
}

function stagedAmount(plan: StagedPlan): string {
  const { branches = [] } = plan;
  const files = changedFilesIn(plan);
  const commits = branches.reduce((sum, { commit_count }) => sum + commit_count, 0);
  return (
    inWords([files && counted(files, "changed file"), commits && counted(commits, "commit")]) || "changes"
  );
}

function unfinishedNote({
  running,
  exit_code,
  ended_because,
}: NonNullable<StagedPlan["unfinished_run"]>): Phrase {
  if (running) return ["Its program is still running."];
  const end = ended_because ? phrase`was stopped: ${prose(ended_because)}` : `exited with ${exit_code}`;
  return phrase`The work may be unfinished. Its program ${end}.`;
}

const stagedEntry = (plan: StagedPlan): Entry => ({
  mark: "staged",
  text: phrase`${who(plan)} has ${stagedAmount(plan)} that nobody has applied`,
  note: plan.unfinished_run && unfinishedNote(plan.unfinished_run),
  details: fileDetails(plan),
  link: { label: "Review", path: `plans/${plan.id}/changes` },
  commands: [...(plan.unfinished_run ? ["attach"] : []), "plan diff", "plan apply", "plan discard"].map(
    (command) => `toolward ${command} ${plan.id}`,
  ),
});

const unknownEntry = (job: Waiting["unknown_jobs"][number]): Entry => ({
  mark: "unknown",
  text: phrase`${who(job)} called ${code(job.tool)}, which may or may not have taken effect`,
  note: job.subject ? [code(job.subject)] : undefined,
  at: job.at,
  link: { label: "Check", path: "inbox" },
  commands: [
    `toolward job show ${job.id}`,
    ...["took_effect", "no_effect"].map((it) => `toolward job resolve ${job.id} ${it}`),
  ],
});

const unrestoredEntry = (it: Waiting["unrestored"][number]): Entry => ({
  mark: "half_changed",
  text: phrase`An apply or undo for ${who(it)} was cut off, and your files could not be restored`,
  note: [prose(it.reason)],
  link: { label: "See", path: `plans/${it.plan}` },
  commands: [`toolward plan restore ${it.plan}`],
});

function blockedEntry(it: Waiting["blocked_sessions"][number]): Entry {
  const { session, by, rule, reason, remedy } = it;
  const raise = rule === "session.max_cost" ? `toolward session update ${session} --max-cost USD` : undefined;
  const lift = by === "breaker" ? `toolward session resume ${session} --only breaker` : raise;
  return {
    mark: "blocked",
    text: phrase`${who(it)} is stopped by ${by === "cap" ? phrase`the cap ${code(rule)}` : "its breaker"}`,
    note: [prose(lift ? reason : `${reason} ${remedy}`)],
    link: { label: "See", path: `sessions/${session}` },
    commands: [lift ?? `toolward session show ${session}`],
  };
}

const pausedSessionEntry = (it: Owner): Entry => ({
  mark: "paused",
  text: phrase`${who(it)} is paused`,
  link: { label: "See", path: `sessions/${it.session}` },
  commands: [`toolward session resume ${it.session} --only pause`],
});

const pausedPlanEntry = (it: Waiting["paused_plans"][number]): Entry => ({
  mark: "paused",
  text: phrase`A plan of ${who(it)} is paused`,
  link: { label: "See", path: `plans/${it.plan}` },
  commands: [`toolward plan resume ${it.plan}`],
});

/** What belongs to no project. */
function daemonEntries({ paused, servers }: Waiting): Entry[] {
  const link = { label: "See", path: "overview" };
  const entries: Entry[] = [];
  if (paused)
    entries.push({ mark: "paused", text: ["All work is paused"], link, commands: ["toolward resume"] });
  for (const { name: server, state, suspended } of servers) {
    const subject = phrase`The MCP server ${name(server)}`;
    if (state === "needs_login")
      entries.push({
        mark: "needs_login",
        text: phrase`${subject} needs a login`,
        link,
        commands: [`toolward mcp login ${server}`],
      });
    if (suspended > 0)
      entries.push({
        mark: "suspended",
        text: phrase`${subject} changed ${counted(suspended, "tool")}, which cannot be called until you accept that`,
        link,
        commands: [`toolward mcp accept ${server}`],
      });
  }
  return entries;
}

function summaryOf(waiting: Waiting, staged: number): string {
  const { approval_count: approvals, unknown_job_count: unknown } = waiting;
  const logins = waiting.servers.filter(({ state }) => state === "needs_login").length;
  const suspended = waiting.servers.reduce((sum, server) => sum + server.suspended, 0);
  const all = inWords([
    waiting.unrestored.length && counted(waiting.unrestored.length, "half-done apply", "half-done applies"),
    approvals && counted(approvals, "approval"),
    unknown && counted(unknown, "unknown outcome"),
    waiting.blocked_session_count && counted(waiting.blocked_session_count, "blocked session"),
    waiting.paused_session_count && counted(waiting.paused_session_count, "paused session"),
    waiting.paused_plan_count && counted(waiting.paused_plan_count, "paused plan"),
    staged && `${counted(staged, "plan")} with staged work`,
    logins && counted(logins, "login"),
    suspended && counted(suspended, "changed tool"),
    waiting.paused && "the pause of all work",
  ]);
  return all ? `${all.replace(/^./, (first) => first.toUpperCase())}.` : "Nothing waits for you.";
}

export function waitingSection({ waiting }: ReportView): Section {
  const {
    approvals,
    unknown_jobs,
    unapplied_plans,
    unrestored,
    blocked_sessions,
    paused_sessions,
    paused_plans,
  } = waiting;
  // A plan that asks to be applied is listed once, as that question.
  const asking = new Set(approvals.filter(({ kind }) => kind === "apply").map(({ plan }) => plan));
  const staged = unapplied_plans.filter(({ id }) => !asking.has(id));
  const stagedBy = ({ kind, plan }: Approval) =>
    kind === "apply" ? unapplied_plans.find(({ id }) => id === plan) : undefined;
  const each = <Row extends Pick<Owner, "project">>(
    rows: Row[],
    entryOf: (row: Row) => Entry,
  ): [Row, Entry][] => rows.map((row) => [row, entryOf(row)]);
  const sessions = { link: { label: "Sessions", path: "sessions" }, commands: ["toolward session list"] };
  const inbox = { label: "Inbox", path: "inbox" };
  return {
    title: "Waiting for you",
    summary: summaryOf(waiting, waiting.unapplied_plan_count - (unapplied_plans.length - staged.length)),
    groups: [
      { entries: daemonEntries(waiting) },
      ...byProject([
        ...each(unrestored, unrestoredEntry),
        ...each(approvals, (approval) => approvalEntry(approval, stagedBy(approval))),
        ...each(unknown_jobs, unknownEntry),
        ...each(blocked_sessions, blockedEntry),
        ...each(paused_sessions, pausedSessionEntry),
        ...each(paused_plans, pausedPlanEntry),
        ...each(staged, stagedEntry),
      ]),
    ],
    unlisted: [
      ...unlisted(approvals, waiting.approval_count, "approval", {
        link: inbox,
        commands: ["toolward approvals"],
      }),
      ...unlisted(unknown_jobs, waiting.unknown_job_count, "unknown outcome", {
        link: inbox,
        commands: ["toolward job list --state unknown"],
      }),
      ...unlisted(blocked_sessions, waiting.blocked_session_count, "blocked session", sessions),
      ...unlisted(paused_sessions, waiting.paused_session_count, "paused session", sessions),
      ...unlisted(paused_plans, waiting.paused_plan_count, "paused plan", {
        link: { label: "Plans", path: "plans?state=paused" },
        commands: ["toolward plan list --state paused"],
      }),
      ...unlisted(unapplied_plans, waiting.unapplied_plan_count, "staged plan", {
        link: { label: "Plans", path: "plans?waiting=1" },
        commands: ["toolward plan list --state open"],
      }),
    ],
  };
}
