// The globs of `guards.hidden_paths`. They are lines of a `.gitignore` file, which may also use braces and `./`.
import { z } from "zod";
import { LIMITS } from "../base/limits.ts";

// Globs are matched on the daemon's thread, against every path of a workspace.
const { hidden_glob_stars, hidden_glob_globstars, hidden_glob_choices } = LIMITS;

const NAMED_CLASS = "\\[:(?:alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit):\\]";
/** Only a special character may be escaped, so that a Windows path is not taken for a glob that matches nothing. */
const ESCAPED = "\\\\[-*?[\\]{},!#^ \\\\]";
/** An escaped character, or a set such as `[a-z]`. */
const QUOTED = new RegExp(`${ESCAPED}|\\[[!^]?(?:${NAMED_CLASS}|${ESCAPED}|[^\\\\/[\\]])+\\]`, "g");

/** Blanks out what is quoted, so that each character that is left has its special meaning. */
const syntaxOf = (glob: string): string => glob.replace(QUOTED, (quoted) => "_".repeat(quoted.length));

/** One glob for each choice among the braces. It stops once there are too many. */
function expandBraces(glob: string): string[] {
  const expanded = new Set<string>();
  const pending = new Set([glob]);
  for (const next of pending) {
    const innermost = /\{([^{}]*,[^{}]*)\}/.exec(syntaxOf(next));
    if (!innermost) {
      expanded.add(next);
      continue;
    }
    const [before, after] = [
      next.slice(0, innermost.index),
      next.slice(innermost.index + innermost[0].length),
    ];
    let start = innermost.index + 1;
    for (const { length } of (innermost[1] ?? "").split(",")) {
      pending.add(before + next.slice(start, start + length) + after);
      start += length + 1;
    }
    if (pending.size > 4 * hidden_glob_choices) return [...pending];
  }
  return [...expanded];
}

const patternsOf = (glob: string): string[] =>
  expandBraces(glob.replace(/^!/, "")).map((pattern) => pattern.replace(/^\.\//, "/"));

function faultOfPattern(pattern: string): string | undefined {
  const syntax = syntaxOf(pattern);
  const names = syntax.replace(/^\/|\/$/g, "").split("/");
  const [stray] = /[{}[\\]/.exec(syntax) ?? [];
  if (stray === "\\") return "has a \\ before no special character; write / between folders";
  if (stray) return `has a stray ${stray}; write {a,b} or [ab], or put \\ before the character`;
  if (/\p{Cc}/u.test(pattern) || /^\s|\s$/.test(syntax))
    return "has a control character, or a space at one end";
  if (names[0] === "~" || names.some((name) => ["", ".", ".."].includes(name)))
    return "is not a path inside the workspace, such as .env or /config/keys";
  const hasManyStars = names.some((name) => (name.match(/\*+/g)?.length ?? 0) > hidden_glob_stars);
  if (hasManyStars || (syntax.match(/\*\*\//g)?.length ?? 0) > hidden_glob_globstars)
    return `could be too slow to match; use at most ${hidden_glob_stars} * in a name, and ${hidden_glob_globstars} **/`;
  return undefined;
}

function faultOf(glob: string): string | undefined {
  const patterns = patternsOf(glob);
  if (patterns.length > hidden_glob_choices)
    return `has braces that give more than ${hidden_glob_choices} globs`;
  return patterns.map(faultOfPattern).find(Boolean);
}

/** The same rules as lines of a `.gitignore` file. */
export function ignoreLinesOf(globs: readonly string[]): string[] {
  return globs.flatMap((glob) =>
    patternsOf(glob).map((pattern) => (glob.startsWith("!") ? "!" : "") + pattern.replace(/^[!#]/, "\\$&")),
  );
}

const hiddenGlob = z
  .string()
  .min(1, { abort: true })
  .max(LIMITS.name_chars, { abort: true })
  .refine((glob) => faultOf(glob) === undefined, {
    abort: true,
    error: ({ input }) => `${JSON.stringify(input)} ${faultOf(String(input))}`,
  });

export const hiddenPaths = z
  .array(hiddenGlob)
  .max(LIMITS.list_entries, { abort: true })
  .refine(
    (globs) => ignoreLinesOf(globs).length <= LIMITS.list_entries,
    `has braces that give more than ${LIMITS.list_entries} globs in all`,
  );
