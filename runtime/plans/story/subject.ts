import { ellipsized } from "../../base/ellipsized.ts";
import { LIMITS } from "../../base/limits.ts";

/** Tools name what they work on by one of these. An earlier one says more. */
const FIELDS = [
  ...["command", "cmd", "code", "url", "pattern", "query", "path", "file_path", "notebook_path", "dir_path"],
  ...["paths", "model", "ref", "description", "prompt"],
];

const isPlain = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);

const textOf = (value: unknown): string =>
  Array.isArray(value) ? value.filter(isPlain).join(" ") : isPlain(value) ? String(value) : "";

function wholeSubject(tool: string, input: Record<string, unknown>): string {
  const field = (name: string): string => textOf(input[name]);
  if (tool === "fs.move") return `${field("from")} → ${field("to")}`;
  if (tool === "http.request") return `${field("method")} ${field("url")}`;
  // The gate adds `paths` to a wrapped client's call. They are relative to the workspace, and a patch's own text is not.
  const namesFiles = tool.startsWith("agent.") && field("paths") !== "" && field("pattern") === "";
  const known = namesFiles ? "paths" : FIELDS.find((name) => field(name) !== "");
  if (known) return field(known);
  const plain = Object.keys(input).filter((name) => field(name) !== "");
  return plain.map((name) => `${name}: ${field(name)}`).join(", ");
}

/** What a call is about: its command, path or address or, for a tool that has none of those, its plain fields. */
export function subjectOf(tool: string, input: unknown): string {
  const isObject = typeof input === "object" && input !== null && !Array.isArray(input);
  const text = (isObject ? wholeSubject(tool, input as Record<string, unknown>) : textOf(input)).trim();
  return ellipsized(text, LIMITS.story_subject_chars);
}
