// A profile that restricts shell.exec means commands, so it also restricts the other ways to run one. Likewise a
// restriction of a built-in file tool holds for the wrapped clients' tools that do the same.
import { LIMITS } from "../base/limits.ts";
import { clientTool } from "./client-tools.ts";
import { firstMatch } from "./globs.ts";

const COMMAND_TOOLS = new Map([
  ["shell.start", { like: ["shell.exec"], fields: { command: "command" } }],
  ["shell.write", { like: ["shell.exec"], fields: { command: "text" } }],
]);

const WHOLE_COPIES = 4;

const namesPaths = (tool: string): boolean => clientTool(tool)?.category === "fs";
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
 * A call's input as rules see it: with the fields of the built-in tool that it is like, so what is typed into a
 * process is its `command` too. A call is seen once for each of its `paths`.
 */
export function inputsForRules(tool: string, input: unknown): unknown[] {
  const fields = likenessOf(tool)?.fields;
  if (!fields || typeof input !== "object" || input === null) return [input];
  const given = input as Record<string, unknown>;
  const texts = Object.entries(fields).map(([field, own]) => [field, given[own]]);
  const renamed = Object.fromEntries(texts.filter(([, text]) => typeof text === "string"));
  const named = Array.isArray(given.paths) && namesPaths(tool) ? given.paths : [];
  const paths = named.slice(0, LIMITS.hook_paths).filter((path) => typeof path === "string");
  if (paths.length === 0) return [{ ...given, ...renamed }];
  // A thousand copies of a large input would hold the daemon up.
  const shared = paths.length > WHOLE_COPIES ? renamed : { ...given, ...renamed };
  return paths.map((path) => ({ ...shared, path }));
}
