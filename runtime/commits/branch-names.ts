import { eachPaced } from "../../sandbox/base/paced.ts";
import { foldersAbove } from "../../sandbox/files/tree/paths.ts";
import { quote, RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";

/** What git-check-ref-format(1) refuses, other control characters, and the full name of a ref. */
const INVALID =
  /^(HEAD|@|)$|^([-/]|refs\/)|[/.]$|(^|\/)\.|\.lock(\/|$)|\.\.|\/\/|@\{|[\p{Cc}\p{Cs} ~^:?*[\\]/u;
/** What an agent may call a branch of the user's: it needs no quotes in a shell. */
const PLAIN = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_./+@#=,-]*$/u;
/** git could take these for an object's id, or for another ref. */
const AMBIGUOUS = /^([0-9a-f]{40,}|head|\w+_head|(heads|tags|remotes)\/.*)$/i;
const SUFFIX_CHARS = 40;

const isValid = (name: string): boolean =>
  !INVALID.test(name) && Buffer.byteLength(name) <= LIMITS.branch_name_bytes;

export function checkBranchName(name: string): void {
  if (!isValid(name))
    throw new RequestError(
      "invalid_params",
      `${quote(name)} is no valid name for a branch. Choose one such as "agent/fix-login".`,
    );
}

/** The names that new branches can have. Letter case does not count, since some file systems ignore it. */
export class BranchNames {
  /** By its name in lower case: each branch, and for each folder of branches one that lies in it. */
  readonly #branches = new Map<string, string>();
  readonly #folders = new Map<string, string>();
  /** The shortened names of other refs, which a branch of that name would be mistaken for. */
  readonly #others = new Set<string>();

  /** `refs` are full names. */
  static async beside(refs: string[]): Promise<BranchNames> {
    const names = new BranchNames();
    await eachPaced(refs, (ref) => {
      const [, kind, name = ""] = /^refs\/(heads|tags|remotes)\/(.+)$/s.exec(ref) ?? [];
      names.#others.add(`${kind}/${name}`.toLowerCase());
      if (kind === "heads") names.#take(name);
      else names.#others.add(name.toLowerCase());
    });
    return names;
  }

  requireDistinct(name: string): void {
    if (this.#others.has(name.toLowerCase()))
      throw new RequestError(
        "conflict",
        `A branch ${quote(name)} would be mistaken for a tag or another branch. Choose another name.`,
      );
  }

  /** Takes a name that the user gave, or throws. */
  takeGiven(name: string): void {
    const clash = this.#clashOf(name);
    const why = clash === name ? "already exists" : `cannot be made beside the branch ${quote(clash)}`;
    if (clash !== undefined)
      throw new RequestError("conflict", `The branch ${quote(name)} ${why}. Choose another name.`);
    this.#take(name);
  }

  /** Takes a name that the agent gave, if it is fit and free. */
  takeOwn(name: string): string | undefined {
    const isFit = isValid(name) && PLAIN.test(name) && !AMBIGUOUS.test(name);
    if (!isFit || this.#others.has(name.toLowerCase()) || this.#clashOf(name) !== undefined) return undefined;
    this.#take(name);
    return name;
  }

  /** Takes `toolward/PLAN`, or `toolward/PLAN-SUFFIX`, or the first free name that is like it. */
  takeForPlan(plan: string, suffix?: string): string {
    const ending = suffix?.slice(0, SUFFIX_CHARS).match(/[\p{L}\p{N}_]+/gu) ?? [];
    const stem = `toolward${this.#branches.has("toolward") ? "-" : "/"}${[plan, ...ending].join("-")}`;
    let name = stem;
    for (let number = 2; this.#clashOf(name) !== undefined; number++) name = `${stem}-${number}`;
    this.#take(name);
    return name;
  }

  #clashOf(name: string): string | undefined {
    const key = name.toLowerCase();
    const same = [key, ...foldersAbove(key)].map((it) => this.#branches.get(it)).find(Boolean);
    return same ?? this.#folders.get(key);
  }

  #take(name: string): void {
    this.#branches.set(name.toLowerCase(), name);
    for (const folder of foldersAbove(name.toLowerCase())) this.#folders.set(folder, name);
  }
}
