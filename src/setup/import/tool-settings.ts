// Which of a server's tools exist, which need approval, and how long each may take.
import { LIMITS } from "../../../runtime/base/limits.ts";
import type { ServerEntry } from "../config-file.ts";
import type { ClientEntry } from "./client-entry.ts";
import { rulesFor } from "./client-rules.ts";
import type { ClientServer } from "./client-servers.ts";
import { Unfit } from "./unfit.ts";

const SECOND_MS = 1000;

const asks = (mode: string | undefined): boolean => mode === "prompt" || mode === "writes";

function timeoutOf({ dialect }: ClientServer, { timeout, tool_timeout_sec }: ClientEntry, notes: string[]) {
  // Other clients have the same key, in seconds.
  const isInMs = (dialect === "claude" || dialect === "gemini") && (timeout ?? 0) >= SECOND_MS;
  if (timeout !== undefined && !isInMs) notes.push(`left out timeout: ${timeout} has no known unit`);
  const ms = tool_timeout_sec ? tool_timeout_sec * SECOND_MS : isInMs ? timeout : undefined;
  return ms && Math.min(Math.ceil(ms), LIMITS.wait_ms);
}

export function toolSettings(server: ClientServer, entry: ClientEntry, notes: string[]): ServerEntry {
  const rules = rulesFor(server);
  const off = rules.find(({ decision, tool }) => decision === "deny" && tool === "*");
  const remedy =
    server.dialect === "claude" && !server.project ? "; for one project, add --project FOLDER" : "";
  if (off) throw new Unfit(`it is switched off by ${off.source}${remedy}`);
  const pattern = rules.find(({ tool }) => tool !== "*" && /[*(]/.test(tool));
  if (pattern)
    throw new Unfit(
      `the pattern ${pattern.tool} (${pattern.source}) has no counterpart; name each tool there`,
    );
  for (const source of new Set(rules.map((rule) => rule.source))) notes.push(`keeps to ${source}`);
  const named = (decision: string): string[] =>
    rules.filter((rule) => rule.decision === decision).map(({ tool }) => tool);

  const listed = Array.isArray(entry.tools) ? entry.tools : undefined;
  const modes = Array.isArray(entry.tools) ? {} : (entry.tools ?? {});
  const included = entry.includeTools ?? entry.enabled_tools ?? (listed?.includes("*") ? undefined : listed);
  const excluded = [entry.excludeTools, entry.disabledTools, entry.disabled_tools, named("deny")];
  const asksForAll = asks(entry.default_tools_approval_mode) || named("ask").includes("*");
  const asked = [...named("ask"), ...Object.keys(modes).filter((tool) => asks(modes[tool]?.approval_mode))];
  if (
    [entry.default_tools_approval_mode, ...Object.values(modes).map((it) => it.approval_mode)].includes(
      "approve",
    )
  )
    notes.push('left out the approval mode "approve": the profile says what runs without asking');
  return {
    // Gemini CLI also takes `tool(arguments)`, and ignores the arguments.
    include_tools: included?.map((tool) => tool.replace(/\(.*/s, "")),
    // `gemini mcp add` writes a list with commas as one name.
    exclude_tools: [
      ...new Set(excluded.flatMap((tools) => tools ?? []).flatMap((tool) => tool.split(/, */))),
    ],
    defaults: { requires_approval: asksForAll || undefined, timeout_ms: timeoutOf(server, entry, notes) },
    tools: Object.fromEntries(asksForAll ? [] : asked.map((tool) => [tool, { requires_approval: true }])),
  };
}
