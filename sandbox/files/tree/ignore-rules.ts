import ignore, { type Ignore } from "ignore";
import { childOf, isTooDeepToMatch, shown, type TreePath } from "./paths.ts";
import { withMatchTimeout } from "./timed-match.ts";

/** Only a rule with three runs of stars can be slow enough to be worth the cost of a timeout. */
const MANY_STARS = /\*[^*\n]+\*+[^*\n]+\*/;

interface IgnoreFile {
  /** Its folder, from the repository's top. */
  folder: TreePath;
  rules: Ignore;
  maybeSlow: boolean;
}

const noRules = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

/** The ignore files that hold in one folder. As in git, rules and names are compared as bytes. */
export class IgnoreRules {
  /** Nearest first. */
  readonly #files: IgnoreFile[];
  /** The folder from which the caller's paths start. */
  readonly #root: TreePath;

  constructor(files: IgnoreFile[] = [], root: TreePath = "") {
    this.#files = files;
    this.#root = root;
  }

  /** Adds the ignore file of `folder`, if it has one. It overrules the others. */
  with(folder: TreePath, bytes: Buffer | undefined): IgnoreRules {
    if (!bytes) return this;
    const text = bytes.toString("latin1").replace(/^\xEF\xBB\xBF/, "");
    const file = {
      folder: folder === "" ? this.#root : childOf(this.#root, folder),
      rules: noRules().add(text),
      maybeSlow: MANY_STARS.test(text),
    };
    return new IgnoreRules([file, ...this.#files], this.#root);
  }

  get isEmpty(): boolean {
    return this.#files.length === 0;
  }

  /** Whether the top folder's file is the only one. */
  get isTopOnly(): boolean {
    return this.#files[0]?.folder === "";
  }

  rootedAt(folder: TreePath): IgnoreRules {
    return new IgnoreRules(this.#files, folder);
  }

  ignoresFile(path: TreePath): boolean {
    return this.#verdicts(path).find((it) => it.ignored || it.unignored)?.ignored ?? false;
  }

  /** The rules that hold in a subfolder. Undefined if it is ignored. */
  inside(folder: TreePath): IgnoreRules | undefined {
    const verdicts = this.#verdicts(`${folder}/`);
    if (verdicts.find((it) => it.ignored || it.unignored)?.ignored) return undefined;
    if (!verdicts.some((it) => it.ignored)) return this;
    // A nearer file has taken the folder back. The library would go on ignoring all that is in it.
    const files = verdicts.map(({ file, name, ignored }) => {
      const pattern = `!/${name.replace(/[*?[\\]/g, "\\$&")}`;
      return ignored ? { ...file, rules: noRules().add(file.rules).add({ pattern }) } : file;
    });
    return new IgnoreRules(files, this.#root);
  }

  #verdicts(path: string): { file: IgnoreFile; name: string; ignored: boolean; unignored: boolean }[] {
    if (isTooDeepToMatch(path)) return [];
    const fromTop = childOf(this.#root, path);
    return this.#files.map((file) => {
      const name = file.folder === "" ? fromTop : fromTop.slice(file.folder.length + 1);
      const test = (it: string) => file.rules.test(it);
      const what = (): string => `a rule of ${shown(childOf(file.folder, ".gitignore"))}`;
      const { ignored, unignored } = (file.maybeSlow ? withMatchTimeout(test, what()) : test)(name);
      return { file, name, ignored, unignored };
    });
  }
}
