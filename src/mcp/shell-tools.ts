// Makes the `shell.*` tools' results and messages easy for a model to act on.

import { stripVTControlCharacters } from "node:util";
import { isObject } from "../../runtime/base/json.ts";
import type { JobView, ToolView } from "../../runtime/protocol/shapes.ts";

const PROCESS_TOOLS = ["shell.start", "shell.read", "shell.write", "shell.stop", "shell.list"];

export const isProcessTool = (name: string): boolean => PROCESS_TOOLS.includes(name);
export const isShellTool = (name: string): boolean => name === "shell.exec" || isProcessTool(name);
export const isCommand = (tool: ToolView | undefined): boolean =>
  tool?.grants.exec === true && tool.runtime !== "mcp";

/** Names the shell tools in a text as the client lists them. */
export const withAliases = (text: string): string =>
  text.replace(/\bshell\.\w+/g, (name) => (isShellTool(name) ? name.replace(".", "_") : name));

/** Drops a terminal's colours and cursor moves. A line that was redrawn becomes several lines. */
export const plainText = (printed: string): string =>
  stripVTControlCharacters(printed).replace(/\r+\n?/g, "\n");

/** The job with a background process's output as plain text. */
export function readable(job: JobView): JobView {
  const { tool, output } = job;
  if (tool !== "shell.read" || !isObject(output)) return job;
  return { ...job, output: { ...output, output: plainText(`${output.output}`) } };
}

/** What a model should know of a result, and could miss in it. */
export function adviceOn({ tool, output }: JobView): string | undefined {
  if (!isShellTool(tool) || !isObject(output)) return undefined;
  if (tool === "shell.write") return "The text was sent. Call shell_read for what the process prints.";
  if (output.blocked_hosts === undefined) return undefined;
  return "The jail refused the hosts in blocked_hosts. Only the user can allow one, so ask them, or do without it.";
}
