// A profile that restricts shell.exec means commands, so it also restricts the other built-in ways to run one.
import { firstMatch } from "./globs.ts";

const COMMAND_TOOL = "shell.exec";
const COMMAND_FIELDS = new Map([
  ["shell.start", "command"],
  ["shell.write", "text"],
]);

/** The first of these globs that restricts the tool, and the name by which it does. */
export function firstRestriction(globs: string[], tool: string): { glob: string; name: string } | undefined {
  for (const name of COMMAND_FIELDS.has(tool) ? [tool, COMMAND_TOOL] : [tool]) {
    const glob = firstMatch(globs, name);
    if (glob !== undefined) return { glob, name };
  }
  return undefined;
}

/** A call's input as rules see it: what is typed into a process is its `command` too. */
export function withCommand(tool: string, input: unknown): unknown {
  const field = COMMAND_FIELDS.get(tool);
  if (field === undefined || typeof input !== "object" || input === null) return input;
  return { ...input, command: (input as Record<string, unknown>)[field] };
}
