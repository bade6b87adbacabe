import { fieldsOffLevel, LEVELS, mostOf, shown } from "./measure/levels.ts";

/** Sizes that are given beside the levels, and not judged. */
const SIZES = {
  stages_mb: "`stages/`, MB",
  undo_mb: "`undo/`, MB",
  database_mb: "The database's files, MB",
};

function table([head, ...rows]) {
  const widths = head.map((_, column) => Math.max(4, ...[head, ...rows].map((row) => row[column].length)));
  const line = (cells) =>
    `| ${cells.map((cell, at) => (at ? cell.padStart(widths[at]) : cell.padEnd(widths[at]))).join(" | ")} |`;
  const rule = widths.map((width, column) => (column ? `${"-".repeat(width - 1)}:` : "-".repeat(width)));
  return [head, rule, ...rows].map(line).join("\n");
}

export function levelsTable({ peaks, rests }) {
  const [first, last] = [rests[0], rests.at(-1)];
  const missed = rests.flatMap((rest) => fieldsOffLevel(first, rest));
  const figures = (field) => [peaks, ...rests].map((sample) => shown(sample[field]));
  return table([
    ["measure", "peak", ...rests.map((_, index) => `rest ${index + 1}`), "most allowed", "level"],
    ...Object.entries(LEVELS).map(([field, [title]]) => [
      title,
      ...figures(field),
      shown(mostOf(field, first, last)),
      missed.includes(field) ? "**no**" : "yes",
    ]),
    ...Object.entries(SIZES).map(([field, title]) => [title, ...figures(field), "", ""]),
  ]);
}

export const workTable = ({ counts }) =>
  table([["work", "times"], ...[...counts].map(([name, times]) => [name, shown(times)])]);
