import type { Readable } from "node:stream";
import picomatch from "picomatch";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { lossyMark } from "../../base/lossy-text.ts";
import { pacer } from "../../base/pacer.ts";
import type { SearchResult } from "../../contract/tool-api.ts";
import type { HiddenPaths } from "./hidden.ts";
import { ignoredBelow, inheritedRules } from "./list.ts";
import { type FoundLine, textWithMatch } from "./long-lines.ts";
import { FileError, fromText, parentOf, shown, type TreePath } from "./paths.ts";
import { resolveExisting } from "./resolve.ts";
import { withMatchTimeout } from "./timed-match.ts";
import type { Tree } from "./tree.ts";

export interface SearchQuery {
  pattern: string;
  path: string;
  glob?: string;
  literal: boolean;
  ignore_case: boolean;
  include_ignored: boolean;
  offset: number;
  limit: number;
}

/** Starts ripgrep with these arguments, in the root of the tree. */
export type StartRipgrep = (args: string[]) => {
  stdout: Readable | null;
  stderr: Readable | null;
  ended: Promise<{ code: number | null }>;
  outputClosed(): Promise<void>;
  kill(): void;
};

const ERROR_CHARS = 2000;
const FEW_MATCHES = 5000;
/**
 * With `--null` a match is `./PATH NUL LINE:COLUMN:OFFSET:TEXT`.
 * A path may hold line breaks; a notice about a binary file is skipped.
 */
const MATCH = /(?<=^|\n)\.\/((?:(?!\n\.\/)[^\0])*)\0(\d+):(\d+):(\d+):([^\n]*)\n/g;

/**
 * Globs of hidden paths that ripgrep need not read. It takes no exceptions, and reads only plain globs as git
 * does, so its matches must be filtered too.
 */
function globsToSkip({ home, lines }: HiddenPaths): string[] {
  const escapeGlob = (text: string): string => text.replace(/[^\w/\u0080-\uffff]/g, "\\$&");
  const withoutException = lines.slice(lines.findLastIndex((line) => line.startsWith("!")) + 1);
  return [
    ...(home === undefined ? [] : [`/${escapeGlob(shown(home))}`]),
    ...withoutException.filter((line) => /^[\w./*-]+$/.test(line) && !line.includes("**")),
  ];
}

function ripgrepArgs(tree: Tree, path: TreePath, query: SearchQuery): string[] {
  return [
    // Keep the user's settings and files outside the workspace from affecting the result.
    ...[
      "--no-config",
      "--no-require-git",
      "--no-ignore-global",
      "--no-ignore-dot",
      "--no-ignore-exclude",
      "--no-ignore-parent",
      "--hidden",
    ],
    ...["--null", "--line-number", "--column", "--byte-offset"],
    ...["--with-filename", "--no-heading", "--no-messages", "--crlf"],
    ...[`--max-columns=${SANDBOX_LIMITS.search_line_chars}`, "--max-columns-preview"],
    ...(query.literal ? ["--fixed-strings"] : []),
    ...(query.ignore_case ? ["--ignore-case"] : []),
    ...(query.include_ignored ? ["--no-ignore"] : ["--glob=!.git"]),
    ...globsToSkip(tree.hidden).map((glob) => `--glob=!${glob}`),
    `--regexp=${query.pattern}`,
    path === "" ? "./" : `./${shown(path)}`,
  ];
}

export async function searchFiles(
  tree: Tree,
  query: SearchQuery,
  start: StartRipgrep,
): Promise<SearchResult> {
  const { path: top, node } = resolveExisting(tree, query.path);
  if (node.type === "other")
    throw new FileError("EINVAL", `${JSON.stringify(query.path)} is not a file or folder`);
  // ripgrep is told to skip parent folders' `.gitignore` files, or it would obey one above the workspace. The
  // root's can be passed to it. Those between the root and `top` cannot, so they are applied to its results.
  const inherited =
    node.type === "directory" && !query.include_ignored ? inheritedRules(tree, top) : undefined;
  const isRootOnly = inherited?.isTopOnly;
  const isIgnored =
    inherited && !inherited.isEmpty && !isRootOnly ? ignoredBelow(tree, top, inherited) : () => false;
  // The glob is applied here, because one given to ripgrep would override `.gitignore`.
  const fitsGlob = query.glob
    ? globMatcher(query.glob, node.type === "directory" ? top : parentOf(top))
    : () => true;
  const isWanted = (path: TreePath): boolean =>
    !tree.hidden.has(path, false) && fitsGlob(shown(path)) && !isIgnored(path);

  const args = [...(isRootOnly ? ["--ignore-file=.gitignore"] : []), ...ripgrepArgs(tree, top, query)];
  const matches: SearchResult["matches"] = [];
  const pace = pacer();
  let skipped = 0;
  let file = { path: "", isWanted: false };
  for await (const found of matchesInOrder(start, args)) {
    const { path, line } = found;
    if (file.path !== path) {
      file = { path, isWanted: isWanted(fromText(path)) };
      await pace();
    }
    if (!file.isWanted) continue;
    if (matches.length === query.limit) return { matches, next_offset: query.offset + query.limit };
    if (skipped++ < query.offset) continue;
    const text = await textWithMatch(tree, found);
    matches.push({ path, line, text, ...lossyMark(path, text) });
  }
  return { matches };
}

/**
 * Gives matches in path order, so that they can be paged. Sorting limits ripgrep to one core, so a small
 * result is sorted here instead.
 */
async function* matchesInOrder(start: StartRipgrep, args: string[]): AsyncGenerator<FoundLine> {
  const found: { path: string; match: FoundLine }[] = [];
  for await (const match of run(start, [`--max-count=${FEW_MATCHES + 1}`, ...args])) {
    // The sort key gives ripgrep's own order: by bytes, one name of the path at a time.
    if (found.push({ path: fromText(match.path).replaceAll("/", "\0"), match }) > FEW_MATCHES) break;
  }
  if (found.length > FEW_MATCHES) yield* run(start, ["--sort=path", ...args]);
  else yield* found.sort((a, b) => +(a.path > b.path) - +(a.path < b.path)).map(({ match }) => match);
}

async function* run(start: StartRipgrep, args: string[]): AsyncGenerator<FoundLine> {
  const child = start(args);
  let errors = "";
  child.stderr?.on("data", (chunk: Buffer) => {
    errors = (errors + chunk).slice(0, ERROR_CHARS);
  });
  try {
    if (child.stdout) yield* matchesIn(child.stdout);
    const [{ code: status }] = await Promise.all([child.ended, child.outputClosed()]);
    // Not errors: status 1, which means no match, and status 2 with no message, for an unreadable file.
    if (status === null || status > 2 || (status === 2 && errors !== "")) {
      throw new FileError("EINVAL", explained(errors) || "the search was stopped");
    }
  } finally {
    child.kill();
    await child.ended;
  }
}

/** ripgrep's own messages name its flags, and quote the pattern inside a group that the caller never wrote. */
function explained(errors: string): string {
  if (errors.includes("--multiline"))
    return "The pattern has a line end, and a search takes one line at a time.";
  const [, fault] = /^rg: regex parse error:.*\nerror: ([^\n]*)/s.exec(errors) ?? [];
  return fault
    ? `The pattern is not a regular expression: ${fault}. To search for it as plain text, set \`literal\`.`
    : errors.replace(/^rg: /, "").trim();
}

/** A glob is relative to the folder that is searched. One that spells out the path from the workspace's top fits too. */
function globMatcher(glob: string, folder: TreePath): (path: string) => boolean {
  const isNegated = /^!(?!\()/.test(glob);
  const pattern = glob.slice(isNegated ? 1 : 0).replace(/\/$/, "/**");
  const fits = picomatch(pattern.replace(/^\.?\//, "") || "**", {
    dot: true,
    basename: !pattern.includes("/"),
  });
  const start = folder === "" ? 0 : shown(folder).length + 1;
  return withMatchTimeout(
    (path) => (fits(path.slice(start)) || fits(path)) !== isNegated,
    `the glob ${JSON.stringify(glob)}`,
  );
}

async function* matchesIn(output: Readable): AsyncGenerator<FoundLine> {
  let rest = "";
  for await (const chunk of output.setEncoding("utf8")) {
    rest += chunk;
    let consumed = 0;
    for (const found of rest.matchAll(MATCH)) {
      consumed = found.index + found[0].length;
      const [, path = "", line, column, offset, text = ""] = found;
      yield {
        path,
        line: Number(line),
        line_start: Number(offset),
        match_start: Number(column) - 1,
        text: text.replace(/\r$/, ""),
      };
    }
    rest = rest.slice(consumed);
  }
}
