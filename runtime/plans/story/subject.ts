import { ellipsized } from "../../base/ellipsized.ts";
import { LIMITS } from "../../base/limits.ts";
import { clientTool } from "../../policy/client-tools.ts";
import { SUBJECT_FIELDS } from "../../protocol/story.ts";

const isPlain = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);

const textOf = (value: unknown): string =>
  Array.isArray(value) ? value.filter(isPlain).join(" ") : isPlain(value) ? String(value) : "";

function wholeSubject(tool: string, input: Record<string, unknown>): string {
  const field = (name: string): string => textOf(input[name]);
  if (tool === "fs.move") return `${field("from")} → ${field("to")}`;
  if (tool === "http.request") return `${field("method")} ${field("url")}`;
  // The gate adds `paths` to a wrapped client's call. They are relative to the workspace, and a patch's own text is not.
  const namesFiles = clientTool(tool)?.category === "fs" && field("paths") !== "" && field("pattern") === "";
  const known = namesFiles ? "paths" : SUBJECT_FIELDS.find((name) => field(name) !== "");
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
