// The report as Markdown, for the CLI and for the page's download.
import { formatUsd } from "../../runtime/base/money.ts";
import type { WarningType } from "../../runtime/protocol/events.ts";
import type { ReportView } from "../../runtime/protocol/supervision.ts";
import { counted } from "./counted.ts";
import { commitText, foldText, hasChanges, unlistedFiles, withoutOldPaths } from "./diff.ts";
import { modelSpendText, unmeteredNote } from "./model-spend.ts";
import { visibleLine } from "./visible.ts";

export const WARNINGS: Record<string, string> = {
  "budget.warning": "80% of a cap was spent",
  "breaker.tripped": "The breaker stopped a session",
  "cost.overrun": "A call cost more than was held for it",
  "cost.assumed": "A model was charged at its predecessor's price",
  "cost.unmetered": "A reply of a model was charged its whole hold",
  "plan.files_left": "Files may hold part of an apply or undo",
  "plan.restore_failed": "Files could not be restored",
  "process.changes_dropped": "What a program wrote could not be staged",
  "host.limit_met": "A plan tried more hosts than are recorded",
} satisfies Record<WarningType, string>;

/** How closely a wrapped program was followed. */
export const CHECKPOINTS = {
  hooks: "hooks judged each tool use, with a checkpoint before each write",
  timed: "no hooks, so checkpoints were taken by time",
};

/** Wraps text in a code span, so that a name chosen by an agent cannot become a link, image or heading. */
function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, pad] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return `${fence}${pad}${visibleLine(text)}${pad}${fence}`;
}

const more = (listed: unknown[], all: number, indent = ""): string[] =>
  all > listed.length ? [`${indent}- and ${all - listed.length} more`] : [];
const section = (title: string, lines: string[], ifEmpty: string): string =>
  `## ${title}\n\n${lines.join("\n") || ifEmpty}`;
const planName = (plan: { id: string; session: string; session_name: string | null }): string =>
  `${code(plan.id)} of ${code(plan.session_name ?? plan.session)}`;

function outcomes({ jobs, failed, denied, spent }: Omit<ReportView["tools"][number], "tool">): string {
  const parts = [counted(jobs, "job"), failed && `${failed} failed`, denied && `${denied} refused`];
  return [...parts, spent && formatUsd(spent)].filter(Boolean).join(", ");
}

function waitingLines({ waiting }: ReportView): string[] {
  const call = (what: string) => (it: { id: string; tool: string; plan: string }) =>
    `- ${what} ${code(it.id)}: ${code(it.tool)} in ${code(it.plan)}`;
  return [
    ...waiting.approvals.map(call("Approval")),
    ...more(waiting.approvals, waiting.approval_count),
    ...waiting.unknown_jobs.map(call("Unknown outcome of")),
    ...more(waiting.unknown_jobs, waiting.unknown_job_count),
    ...waiting.unapplied_plans.map(
      (plan) => `- Not applied: ${counted(plan.changed_files, "file")} in ${planName(plan)}`,
    ),
    ...waiting.stopped_sessions.map(({ id, name }) => `- Stopped by the breaker: ${code(name ?? id)}`),
  ];
}

function changeLines(plan: ReportView["plans"][number]): string[] {
  const { files, folded = [], branches = [] } = plan;
  return [
    ...withoutOldPaths(files).map(({ path, change, renamed_from }) =>
      renamed_from ? `- renamed ${code(renamed_from)} to ${code(path)}` : `- ${change} ${code(path)}`,
    ),
    ...folded.map((fold) => `- folded ${code(`${fold.path}/`)}: ${foldText(fold)}`),
    ...more([], unlistedFiles(plan)),
    ...branches.flatMap((branch) => [
      `- branch ${code(branch.name)}: ${counted(branch.commit_count, "commit")}`,
      ...branch.commits.map((commit) => `  - ${code(commitText(commit))}`),
      ...more(branch.commits, branch.commit_count, "  "),
    ]),
  ];
}

function modelSections({ models }: ReportView): string[] {
  if (models.length === 0) return [];
  const lines = models.map((row) => `- ${code(row.model)}: ${modelSpendText(row)}`);
  return [section("Models", lines, ""), unmeteredNote(models) ?? []].flat();
}

export function reportMarkdown(report: ReportView): string {
  const { jobs, plans } = report;
  const local = (time: string): string => new Date(time).toLocaleString("sv").slice(0, 16);
  const total = Object.values(jobs).reduce((sum, count) => sum + count);
  const states = Object.entries(jobs).flatMap(([state, count]) => (count ? `${count} ${state}` : []));
  const done = plans.flatMap((plan) => [
    `- ${planName(plan)}, ${plan.state}: ${outcomes(plan)}`,
    ...(plan.runs ?? []).map(
      ({ command, checkpoints, ended_because: why }) =>
        `  - wrapped ${code(command)}: ${CHECKPOINTS[checkpoints]}${why ? `; stopped: ${code(why)}` : ""}`,
    ),
  ]);
  const changed = plans
    .filter(hasChanges)
    .flatMap((plan) => [
      `- ${planName(plan)}, ${plan.state === "applied" ? "applied" : "not applied"}`,
      ...changeLines(plan).map((line) => `  ${line}`),
    ]);
  const tools = report.tools.map((row) => `- ${code(row.tool)}: ${outcomes(row)}`);
  const refused = report.refusals.map(
    ({ rule, count, tool, tools }) =>
      `- ${code(rule)}: ${counted(count, "call")} of ${tools > 1 ? `${tools} tools` : code(tool)}`,
  );
  const warned = report.warnings.map(
    ({ type, rule, plan, reason = rule }) =>
      `- ${WARNINGS[type]}${reason && `: ${code(reason)}`} in ${code(plan)}`,
  );
  return [
    `# Toolward report, ${local(report.since)} to ${local(report.until)}`,
    `${counted(total, "job")} in ${counted(report.plan_count, "plan")}${total ? `: ${states.join(", ")}` : ""}. Spent: ${formatUsd(report.spent)}.`,
    section("Waiting for you", waitingLines(report), "Nothing."),
    section("Done", [...done, ...more(plans, report.plan_count)], "Nothing."),
    section("Changed", changed, "No files."),
    section("Tools and spend", tools, "No calls."),
    ...modelSections(report),
    section("Refused", refused, "Nothing."),
    section("Warnings", warned, "None."),
  ].join("\n\n");
}
