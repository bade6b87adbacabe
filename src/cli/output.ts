// The CLI's output.
// Everything is escaped here, so that text from agents and tools cannot control the terminal.

import widthOf from "fast-string-width";
import { formatUsd } from "../../runtime/base/money.ts";
import { localTimeText } from "../../runtime/base/time.ts";
import { visibleLine, visibleText } from "../text/visible.ts";

type Cell = string | number | boolean | null | undefined;

/** A table's columns, by heading. */
export type Cells<Row> = Record<string, (row: Row) => Cell>;

export const print = (text: string): void => console.log(visibleText(text));

/** Prints to standard error, so that a remark does not mix with output that a script reads. */
export const remark = (text: string): void => console.error(visibleText(text));

export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

function show(cell: Cell): string {
  if (typeof cell === "boolean") return cell ? "yes" : "no";
  return cell === null || cell === undefined || cell === "" ? "-" : visibleLine(String(cell));
}

function columns(rows: Cell[][]): string {
  const cells = rows.map((row) => row.map(show).map((text) => ({ text, width: widthOf(text) })));
  const widest: number[] = [];
  // The last column is not padded, so that one long value there stretches no other row.
  for (const row of cells)
    for (const [at, { width }] of row.slice(0, -1).entries()) widest[at] = Math.max(widest[at] ?? 0, width);
  return cells
    .map((row) =>
      row.map(({ text, width }, at) => text + " ".repeat((widest[at] ?? width) - width)).join("  "),
    )
    .join("\n");
}

export function table<Row>(rows: Row[], cells: Cells<Row>, ifEmpty: string): string {
  if (rows.length === 0) return ifEmpty;
  const heads = Object.keys(cells).map((head) => head.toUpperCase());
  return columns([heads, ...rows.map((row) => Object.values(cells).map((cell) => cell(row)))]);
}

/** Names and values, one pair to a line. Those without a value are left out. */
export function details(fields: Record<string, Cell>): string {
  return columns(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** A heading with text under it. The text is indented, so that none of its lines can pass for a heading. */
export const block = (heading: string, text: string): string =>
  `${visibleLine(heading)}\n${text}`.replaceAll("\n", "\n  ");

export const money = (usd: number | null): string => (usd === null ? "none" : formatUsd(usd));

/** Formats a timestamp in local time. */
export const when = (iso: string): string => localTimeText(new Date(iso));

export const moreHint = (cursor: number | undefined): string =>
  cursor === undefined ? "" : `\nThere is more: add --cursor ${cursor}`;
