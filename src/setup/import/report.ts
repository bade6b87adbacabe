import { counted } from "../../text/counted.ts";
import { visibleLine } from "../../text/visible.ts";
import type { Candidate } from "./import.ts";

export interface Imported {
  added: string[];
  skipped: { name: string; reason: string }[];
  /** In the config, and of no use before `toolward mcp login`. */
  needs_login: string[];
  /** Only of a dry run. */
  untried: string[];
  notes: { name: string; note: string }[];
}

function reasonOf(it: Candidate): string | undefined {
  if (it.state === "present") return `the config already has it, as ${it.name}`;
  return it.state === "skipped" ? it.reason : undefined;
}

export function importedOf(candidates: Candidate[]): Imported {
  const kept = candidates.filter((it) => it.state !== "skipped").filter((it) => it.state !== "present");
  const named = (state: string): string[] => kept.filter((it) => it.state === state).map((it) => it.name);
  return {
    added: named("added"),
    skipped: candidates.flatMap((it) =>
      [reasonOf(it) ?? []].flat().map((reason) => ({ name: it.from.name, reason })),
    ),
    needs_login: named("needs_login"),
    untried: named("untried"),
    notes: kept.flatMap(({ name, notes }) => notes.map((note) => ({ name, note }))),
  };
}

const WORD_COLUMNS = 9;

/** A word and a text, and then each note beneath the text. */
export const reportLines = (word: string, text: string, notes: string[] = []): string =>
  [text, ...notes]
    .map((line, at) => (at === 0 ? word : "").padEnd(WORD_COLUMNS) + visibleLine(line))
    .join("\n");

export const loginHint = (name: string): string =>
  `${name} is in the config, and needs: toolward mcp login ${name}`;

export function renderCandidate(it: Candidate): string {
  if (it.state === "skipped" || it.state === "present")
    return reportLines("skipped", `${it.from.name}: ${reasonOf(it)}`);
  const { name, server, tools = 0, notes } = it;
  const where = server.project ? `, for ${server.project}` : "";
  if (it.state === "needs_login") return reportLines("login", loginHint(name), notes);
  if (it.state === "added") return reportLines("added", `${name}: ${counted(tools, "tool")}${where}`, notes);
  return reportLines("untried", `${name}${where}`, notes);
}
