// A profile that restricts shell.exec means commands, so it also restricts the other ways to run one. Likewise a
// restriction of a built-in file tool holds for the wrapped clients' tools that do the same.
import { clientTool } from "./client-tools.ts";
import { firstMatch } from "./globs.ts";

const COMMAND_TOOLS = new Map([
  ["shell.start", { like: ["shell.exec"], fields: { command: "command" } }],
  ["shell.write", { like: ["shell.exec"], fields: { command: "text" } }],
]);

const likenessOf = (tool: string) => COMMAND_TOOLS.get(tool) ?? clientTool(tool);

/** The first of these globs that restricts the tool, and the name by which it does. */
export function firstRestriction(globs: string[], tool: string): { glob: string; name: string } | undefined {
  for (const name of [tool, ...(likenessOf(tool)?.like ?? [])]) {
    const glob = firstMatch(globs, name);
    if (glob !== undefined) return { glob, name };
  }
  return undefined;
}

/**
 * A call's input as rules see it: with the fields of the built-in tool that it is like, and once for each of its
 * `paths`. So what is typed into a process is its `command` too.
 */
export function inputsForRules(tool: string, input: unknown): unknown[] {
  const likeness = likenessOf(tool);
  if (!likeness?.like.length || typeof input !== "object" || input === null) return [input];
  const given = input as Record<string, unknown>;
  const renamed = Object.entries(likeness.fields).filter(([, own]) => own in given);
  const seen = { ...given, ...Object.fromEntries(renamed.map(([field, own]) => [field, given[own]])) };
  const { paths } = given;
  return Array.isArray(paths) && paths.length > 0 ? paths.map((path) => ({ ...seen, path })) : [seen];
}
