import { formatUsd } from "../../../runtime/base/money.ts";
import type { ReportView } from "../../../runtime/protocol/report.ts";
import { counted } from "../counted.ts";
import { changedSection } from "./changes.ts";
import {
  byProject,
  code,
  type Detail,
  type Entry,
  type Phrase,
  phrase,
  prose,
  type Section,
  who,
} from "./outline.ts";
import { refusedSection, warningSection } from "./refusals.ts";
import { jobsText, spendSection } from "./spend.ts";
import { waitingSection } from "./waiting.ts";

/** How closely a wrapped program was followed. */
const CHECKPOINTS = {
  hooks: "hooks judged each tool use, with a checkpoint before each write",
  timed: "no hooks, so checkpoints were taken by time",
};

type Run = NonNullable<ReportView["plans"][number]["runs"]>[number];

function endText({ exit_code, ended_because }: Run): Phrase {
  if (ended_because) return phrase`; stopped: ${prose(ended_because)}`;
  return exit_code ? [`; exited with ${exit_code}`] : [];
}

function planEntry(plan: ReportView["plans"][number]): Entry {
  const { id, state, spent, runs = [], run_count = 0 } = plan;
  const details: Detail[] = runs.map((run) => ({
    mark: "wrapped",
    text: phrase`${code(run.command)}: ${CHECKPOINTS[run.checkpoints]}${endText(run)}`,
  }));
  if (run_count > runs.length)
    details.push({ text: [`and ${counted(run_count - runs.length, "earlier run")}`] });
  return {
    mark: state,
    text: phrase`${who(plan)}, ${jobsText(plan)}`,
    figure: formatUsd(spent),
    details,
    link: { label: "See", path: `plans/${id}` },
  };
}

function planSection({ plans, plan_count, other_plans: rest }: ReportView): Section {
  const others = rest && {
    text: [`Not listed: ${counted(rest.entries, "more plan")}, with ${jobsText(rest)}`],
    figure: formatUsd(rest.spent),
    link: { label: "All plans", path: "plans" },
    commands: ["toolward plan list"],
  };
  return {
    title: "Plans",
    summary:
      plan_count === 0
        ? "No plan was at work in this period."
        : `${counted(plan_count, "plan was", "plans were")} at work.`,
    groups: byProject(plans.map((plan) => [plan, planEntry(plan)])),
    unlisted: others ? [others] : [],
  };
}

/** The whole period in one line. */
export function reportSummary(report: ReportView): string {
  const { jobs, failed_commands, unfinished_run_count: unfinished, plan_count, spent } = report;
  const total = Object.values(jobs).reduce((sum, amount) => sum + amount);
  const errors =
    failed_commands > 0
      ? ` Of those that succeeded, ${counted(failed_commands, "command")} exited with an error.`
      : "";
  const runs =
    unfinished > 0 ? ` ${counted(unfinished, "wrapped program")} failed or had to be stopped.` : "";
  const states = Object.entries(jobs).flatMap(([state, amount]) =>
    amount ? counted(amount, state, state) : [],
  );
  return `${counted(total, "job")} in ${counted(plan_count, "plan")}${total ? `: ${states.join(", ")}` : ""}.${errors}${runs} Spent: ${formatUsd(spent)}.`;
}

/** What needs the reader comes first. */
export function reportSections(report: ReportView): Section[] {
  return [waitingSection, changedSection, spendSection, refusedSection, warningSection, planSection]
    .map((sectionOf) => sectionOf(report))
    .map((section) => ({ ...section, groups: section.groups.filter(({ entries }) => entries.length > 0) }));
}
