import picomatch from "picomatch";
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";

/** A `*` can end at any character, and a tool's name has about this many. */
const WAYS_OF_A_STAR = 20;

/** How many ways a match may have to try. Globs are matched on the daemon's thread, and even a short one can backtrack for years. */
function waysToMatch(glob: string): number {
  const choices = glob.match(/\{.*?\}/g) ?? [];
  const stars = glob.match(/\*/g) ?? [];
  return choices.reduce((ways, list) => ways * list.split(",").length, WAYS_OF_A_STAR ** stars.length);
}

export const toolGlob = z
  .string()
  .max(LIMITS.name_chars, { abort: true })
  .regex(/^([\w.*?-]|\{[\w.*?-]*(,[\w.*?-]*)+\})+$/, "expected a tool name or a glob with *, ? or {a,b}")
  .refine(
    (glob) => waysToMatch(glob) <= LIMITS.glob_ways,
    "has too many * and {a,b}; write it as several globs",
  );

export const toolGlobs = z.array(toolGlob).max(LIMITS.list_entries);

/** The first of the globs that matches a tool's name. */
export function firstMatch(globs: readonly string[], tool: string): string | undefined {
  return globs.find((glob) => picomatch.isMatch(tool, glob, { dot: true }));
}
