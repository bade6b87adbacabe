import { isObject } from "../../../runtime/base/json.ts";
import type { JobView } from "../../../runtime/protocol/shapes.ts";
import { commandText, processText } from "./commands.ts";
import { fileText, listingText, searchText } from "./files.ts";
import { gitDiffText, gitLogText, gitStatusText } from "./git.ts";
import { responseText } from "./http.ts";
import type { Input, Shaped } from "./shaped.ts";

/** No other tool can take a built-in tool's name, so the name says what the output is like. */
const SHAPERS = new Map<string, (output: never, input: Input) => Shaped>([
  ["fs.read", fileText],
  ["fs.search", searchText],
  ["fs.list", listingText],
  ["shell.exec", commandText],
  ["shell.read", processText],
  ["git.diff", gitDiffText],
  ["git.status", gitStatusText],
  ["git.log", gitLogText],
  ["http.get", responseText],
  ["http.request", responseText],
]);

export const isShaped = (tool: string): boolean => SHAPERS.has(tool);

/** Undefined for a tool whose JSON is short or is the user's own, and for a job that has failed or been pruned. */
export function shape({ tool, input, output, error }: JobView): Shaped | undefined {
  if (error || !isObject(output)) return undefined;
  return SHAPERS.get(tool)?.(output as never, isObject(input) ? input : {});
}
