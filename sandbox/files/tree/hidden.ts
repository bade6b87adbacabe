import ignore, { type Ignore } from "ignore";
import { foldCase } from "./letter-case.ts";
import { FileError, fromText, isTooDeepToMatch, isWithin, shown, type TreePath } from "./paths.ts";

/** The library remembers every path that it has matched, so it is started afresh after this many. */
const CACHED_MATCHES = 1000;

export const hiddenError = (given: string): FileError =>
  new FileError(
    "EACCES",
    `${JSON.stringify(given)} is hidden by the profile (guards.hidden_paths). Go on without it, or ask the operator.`,
  );

/** The one spelling in which rules and paths are compared. The library's wildcards would stop at a line break. */
function textOf(path: TreePath, ignoresCase: boolean): string {
  if (!ignoresCase && !/[^ -~]/.test(path)) return path;
  return (ignoresCase ? foldCase(path) : shown(path).normalize()).replace(/[\n\r\u2028\u2029]/g, "\t");
}

/** The paths that a view of a workspace leaves out. It judges by name, whether or not anything is there. */
export class HiddenPaths {
  /** Where the Toolward home lies in the workspace, if it does. */
  readonly home: TreePath | undefined;
  /** The profile's rules, as lines of a `.gitignore` file. */
  readonly lines: readonly string[];
  readonly hasRules: boolean;
  /** Whether a rule ends in a slash, and so is only for folders. */
  readonly hasFolderRules: boolean;
  readonly #disk: { readonly ignoresCase: boolean };
  #matcher: { rules: Ignore; ignoresCase: boolean } | undefined;
  #matches = 0;

  constructor(home: TreePath | undefined, lines: readonly string[], disk: { readonly ignoresCase: boolean }) {
    this.home = home;
    this.lines = lines;
    this.hasRules = lines.some((line) => !line.startsWith("!"));
    this.hasFolderRules = lines.some((line) => line.endsWith("/"));
    this.#disk = disk;
  }

  isInHome(path: TreePath): boolean {
    return this.home !== undefined && isWithin(this.home, path);
  }

  has(path: TreePath, isFolder: boolean): boolean {
    if (this.isInHome(path)) return true;
    if (!this.hasRules || path === "") return false;
    // In doubt, a path is hidden.
    if (isTooDeepToMatch(path)) return true;
    const { ignoresCase } = this.#disk;
    const text = textOf(path, ignoresCase);
    return this.#rules(ignoresCase).ignores(isFolder ? `${text}/` : text);
  }

  #rules(ignoresCase: boolean): Ignore {
    const empty = (): Ignore => ignore({ ignoreCase: ignoresCase, allowRelativePaths: true });
    if (this.#matcher?.ignoresCase !== ignoresCase) {
      const lines = this.lines.map((line) => textOf(fromText(line), ignoresCase));
      this.#matcher = { rules: empty().add(lines), ignoresCase };
    } else if (++this.#matches % CACHED_MATCHES === 0) this.#matcher.rules = empty().add(this.#matcher.rules);
    return this.#matcher.rules;
  }
}
