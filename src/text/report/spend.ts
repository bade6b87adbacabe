import { formatUsd } from "../../../runtime/base/money.ts";
import type { ReportView } from "../../../runtime/protocol/report.ts";
import { counted } from "../counted.ts";
import { tokensNote, unmeteredNote } from "../model-spend.ts";
import { code, type Entry, joined, type Phrase, phrase, projectName, type Section } from "./outline.ts";

type Work = Omit<ReportView["tools"][number], "tool">;

export function jobsText({ jobs, failed, denied, failed_commands }: Work): string {
  return [
    counted(jobs, "job"),
    failed && `${failed} failed or unknown`,
    failed_commands && `${failed_commands} exited with an error`,
    denied && `${denied} refused`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** Tools that cost nothing share one entry. */
function freeEntries(tools: ReportView["tools"]): Entry[] {
  if (tools.length === 0) return [];
  const note = joined(
    tools.map((row) => phrase`${code(row.tool)} (${jobsText(row)})`),
    ", ",
  );
  return [{ text: [`${counted(tools.length, "tool")} that cost nothing`], note, figure: formatUsd(0) }];
}

/** The first two groups each add up to the total. */
export function spendSection(report: ReportView): Section {
  const { spent: total, models } = report;
  const entry = (text: Phrase, note: string, spent: number): Entry => ({
    text,
    note: [note],
    figure: formatUsd(spent),
    share: total > 0 ? spent / total : 0,
  });
  const others = (
    rest: ReportView["other_tools" | "other_models"],
    noun: string,
    charge = "charge",
  ): Entry[] =>
    rest
      ? [
          entry(
            [counted(rest.entries, `other ${noun}`)],
            "jobs" in rest ? jobsText(rest) : counted(rest.charges, charge),
            rest.spent,
          ),
        ]
      : [];
  const items = [
    ...report.tools
      .filter(({ spent }) => spent > 0)
      .map((row) => entry([code(row.tool)], jobsText(row), row.spent)),
    ...report.recorded.map(({ label, charges, spent }) =>
      entry(
        label ? phrase`Spent elsewhere on ${code(label)}` : ["Spent elsewhere"],
        counted(charges, "record"),
        spent,
      ),
    ),
  ];
  return {
    title: "Spend",
    summary: [`${formatUsd(total)} in all.`, unmeteredNote(models)].filter(Boolean).join(" "),
    groups: [
      {
        title: ["By project"],
        entries: [
          ...report.projects.map((row) => entry(projectName(row.project), jobsText(row), row.spent)),
          ...others(report.other_projects, "project"),
        ],
      },
      {
        title: ["By tool"],
        entries: [
          ...items.sort((a, b) => (b.share ?? 0) - (a.share ?? 0)),
          ...freeEntries(report.tools.filter(({ spent }) => spent === 0)),
          ...others(report.other_tools, "tool"),
          ...others(report.other_recorded, "label", "record"),
        ],
      },
      {
        title: ["The part that went to models"],
        entries: [
          ...models.map((row) =>
            entry([code(row.model)], counted(row.requests, "request") + tokensNote(row), row.spent),
          ),
          ...others(report.other_models, "model", "request"),
        ],
      },
    ],
    unlisted: [],
  };
}
