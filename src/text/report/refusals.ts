import type { EventType, WarningType } from "../../../runtime/protocol/events.ts";
import type { ActivityView, ReportView } from "../../../runtime/protocol/report.ts";
import { shellWord } from "../../../sandbox/base/shell-word.ts";
import { counted, withCommas } from "../counted.ts";
import {
  byProject,
  code,
  type Entry,
  inWords,
  phrase,
  prose,
  type Section,
  unlisted,
  who,
} from "./outline.ts";

const REFUSED: Record<string, [one: string, many?: string]> = {
  "job.denied": ["call"],
  "job.retry_denied": ["retry", "retries"],
  "ctx.denied": ["request of a running tool", "requests of running tools"],
  "host.refused": ["connection"],
  "plan.apply_denied": ["apply", "applies"],
  "plan.rollback_denied": ["rollback"],
} satisfies Partial<Record<EventType, [string, string?]>>;

const WARNINGS: Record<string, string> = {
  "budget.warning": "80% of a cap was spent",
  "breaker.tripped": "The breaker stopped the session",
  "cost.overrun": "A call cost more than was held for it",
  "cost.assumed": "A model was charged at its predecessor's price",
  "cost.unmetered": "A reply of a model was charged its whole hold",
  "plan.files_left": "Files may hold part of an apply or undo",
  "plan.restore_failed": "Files could not be restored",
  "process.changes_dropped": "What a program wrote could not be staged",
  "host.limit_met": "A plan tried more hosts than are recorded",
} satisfies Record<WarningType, string>;

/** Such as "6 refusals: 5 calls and 1 connection." */
export function refusalSummary({ refusal_count, refusals_by_type }: Omit<ActivityView, "series">): string {
  if (refusal_count === 0) return "Nothing was refused.";
  const kinds = Object.entries(refusals_by_type)
    .sort(([, a], [, b]) => b - a)
    .map(([type, amount]) => counted(amount, ...(REFUSED[type] ?? [type])));
  return `${counted(refusal_count, "refusal")}: ${inWords(kinds)}.`;
}

function ruleEntry(
  { rule, count: amount, tool, tools, latest }: ReportView["refusals"][number],
  all: number,
): Entry {
  const what = tools > 1 ? counted(tools, "tool") : tool ? code(tool) : "a program";
  return {
    text: phrase`${code(rule)} refused ${what}`,
    note: latest?.reason ? phrase`${amount > 1 ? "The latest: " : ""}${prose(latest.reason)}` : undefined,
    figure: withCommas(amount),
    share: amount / all,
    refusal: latest?.seq,
    link: { label: "Events", path: `audit?${new URLSearchParams({ result: "denied", find: `"${rule}"` })}` },
  };
}

/** An agent chose the host, and the command is there to be pasted into a shell. */
const quotedIfOdd = (host: string): string => (/^[\w@.:-]+$/.test(host) ? host : shellWord(host));

function hostEntry(refused: ReportView["refused_hosts"][number]): Entry {
  const { host, port, count: tries, entry, session, plan, job, seq } = refused;
  return {
    text: phrase`${who(refused)} tried to reach ${code(`${host}:${port}`)}${tries > 1 ? ` ${tries} times` : ""}`,
    refusal: seq,
    link: { label: "See", path: job ? `plans/${plan}?open=${job}` : `plans/${plan}` },
    commands: entry ? [`toolward session update ${session} --allow-host ${quotedIfOdd(entry)}`] : undefined,
  };
}

export function refusedSection(report: ReportView): Section {
  const { refusals, refusal_count, other_rules: rest, refused_hosts } = report;
  const others = rest && {
    text: [counted(rest.rules, "other rule")],
    figure: withCommas(rest.count),
    share: rest.count / refusal_count,
  };
  return {
    title: "Refused",
    summary: refusalSummary(report),
    groups: [
      {
        title: ["By rule"],
        entries: [...refusals.map((row) => ruleEntry(row, refusal_count)), ...(others ? [others] : [])],
      },
      { title: ["The hosts of those connections"], entries: refused_hosts.map(hostEntry) },
    ],
    unlisted: unlisted(refused_hosts, report.refused_host_count, "host", {
      link: { label: "Events", path: "audit?type=host.&result=denied" },
      commands: ["toolward events --type host.refused"],
    }),
  };
}

export function warningSection({ warnings, warning_count }: ReportView): Section {
  const entryOf = (warning: ReportView["warnings"][number]): Entry => {
    const { type, rule, plan, count: times, reason = rule } = warning;
    return {
      text: phrase`${who(warning)}: ${WARNINGS[type] ?? type}${times > 1 ? `, ${times} times` : ""}`,
      note: reason ? [prose(reason)] : undefined,
      link: { label: "See", path: `plans/${plan}` },
    };
  };
  return {
    title: "Warnings",
    summary: warning_count === 0 ? "None in this period." : `${counted(warning_count, "warning")}.`,
    groups: byProject(warnings.map((warning) => [warning, entryOf(warning)])),
    unlisted: unlisted(warnings, warning_count, "warning", {
      link: { label: "Events", path: "audit?result=warning" },
    }),
  };
}
