// The report as Markdown, for the CLI and for the page's download.
import { localTimeText } from "../../../runtime/base/time.ts";
import type { ReportView } from "../../../runtime/protocol/report.ts";
import { visibleLine } from "../visible.ts";
import type { Detail, Entry, Phrase, Section } from "./outline.ts";
import { reportSections, reportSummary } from "./sections.ts";

/** Wraps text in a code span, so that a name chosen by an agent cannot become a link, image or heading. */
function span(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const [fence, pad] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return `${fence}${pad}${visibleLine(text) || " "}${pad}${fence}`;
}

const minuteOf = (time: string): string => localTimeText(new Date(time)).slice(0, 16);
const textOf = (phrase: Phrase): string =>
  phrase.map((part) => (typeof part === "string" ? part : span(part.text))).join("");
const markOf = (mark: string): string => mark.replaceAll("_", " ");
const detailLine = ({ mark, text }: Detail): string => `${mark ? `${markOf(mark)} ` : ""}${textOf(text)}`;

function entryLines({ mark, text, note, figure, at, details = [], commands = [] }: Entry): string[] {
  const head = [
    mark && `**${markOf(mark)}** `,
    textOf(text),
    figure && `: ${figure}`,
    at && ` (${minuteOf(at)})`,
  ];
  // A note on a figure is short, and stays on its line.
  const isBeside = figure !== undefined && note?.every((part) => typeof part === "string");
  const below = [
    ...(note && !isBeside ? [textOf(note)] : []),
    ...details.map(detailLine),
    ...(commands.length > 0 ? [`Run ${commands.map(span).join(" or ")}`] : []),
  ];
  return [
    `- ${head.filter(Boolean).join("")}${note && isBeside ? `, ${textOf(note)}` : ""}`,
    ...below.map((line) => `  - ${line}`),
  ];
}

function sectionBlocks({ title, summary, groups, unlisted }: Section): string[] {
  const list = (entries: Entry[]): string => entries.flatMap(entryLines).join("\n");
  return [
    `## ${title}`,
    summary,
    ...groups.flatMap((group) => [
      ...(group.title ? [`### ${textOf(group.title)}`] : []),
      list(group.entries),
    ]),
    ...(unlisted.length > 0 ? ["### More", list(unlisted)] : []),
  ];
}

export function reportMarkdown(report: ReportView): string {
  return [
    `# Toolward report, ${minuteOf(report.since)} to ${minuteOf(report.until)}`,
    reportSummary(report),
    ...reportSections(report).flatMap(sectionBlocks),
  ].join("\n\n");
}
