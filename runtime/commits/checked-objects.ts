import { type FileHandle, open, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { spareBytes } from "../../sandbox/files/disk/disk.ts";
import { shown } from "../../sandbox/files/tree/paths.ts";
import { type Setting, settingsOf } from "../../sandbox/process/contents/git/config.ts";
import { defaultIdentity, identityVariables } from "../../sandbox/process/contents/git/user-settings.ts";
import { LIMITS } from "../base/limits.ts";
import type { PlanBranch } from "../plans/plan-commits.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Destination } from "./destination.ts";
import { Git, inputOf, settingVariables } from "./git.ts";
import { makeGitFolder } from "./git-folder.ts";

/** Those of the user's settings that decide what `git add` and `git commit` record. None names a program. */
const USED_SETTINGS =
  /^(core\.(autocrlf|eol|filemode|symlinks|ignorecase|excludesfile|attributesfile)|(user|author|committer)\.(name|email))$/;

function variablesFor(settings: Setting[]): Record<string, string> {
  const used = [...settingsOf(defaultIdentity()), ...settings].filter(({ key }) => USED_SETTINGS.test(key));
  return {
    ...{ GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" },
    ...settingVariables({
      ...Object.fromEntries(used.map(({ key, value = "true" }) => [key, value])),
      "core.safecrlf": "false",
    }),
    ...identityVariables(),
  };
}

/**
 * A git folder of the daemon's own, with those of a plan's objects that git has checked. Commits are listed from it
 * and sent from it, so what is listed is what arrives. It only grows, so a tip that was once given stays usable.
 */
export class CheckedObjects {
  readonly folder: string;
  readonly git: Git;
  readonly plan: Plan;
  /** Input for `git rev-list` that leaves out what the user's repository has. */
  readonly known: Buffer;

  private constructor(folder: string, plan: Plan, { workspace, settings, refs }: Destination) {
    this.folder = folder;
    this.git = new Git(workspace, folder, { GIT_DIR: folder, ...variablesFor(settings) });
    this.plan = plan;
    this.known = refs.exclusions;
  }

  static async open(folder: string, plan: Plan, destination: Destination): Promise<CheckedObjects> {
    await makeGitFolder(folder, destination.history);
    await writeFile(join(folder, "HEAD"), "ref: refs/heads/unused\n");
    return new CheckedObjects(folder, plan, destination);
  }

  /** git works out each object's id anew, and refuses one that is malformed or names a missing one. */
  async receive(pack: Readable): Promise<void> {
    const room = Math.max(1, Math.floor(spareBytes(this.folder) / 2));
    await this.git.run(["index-pack", "--stdin", "--strict", `--max-input-size=${room}`], pack);
  }

  /** Throws unless `tip` is a commit, and all that it needs is here or in the user's repository. */
  async check(tip: string): Promise<void> {
    if ((await this.git.commitOf(tip)) !== tip) throw new Error(`${tip} is missing, or is no commit`);
    await this.walk([tip], ["--objects", "--quiet"]);
  }

  /** Runs `git rev-list` on what these revisions have and the user's repository lacks. */
  async walk(revisions: string[], options: string[]): Promise<Buffer> {
    const input = Buffer.concat([await inputOf(revisions), this.known]);
    return this.git.run(["rev-list", ...options, "--ignore-missing", "--stdin"], input);
  }

  async count(revisions: string[]): Promise<number> {
    return Number(`${await this.walk(revisions, ["--count"])}`);
  }

  async describe(name: string, tip: string): Promise<PlanBranch> {
    const { listed_commits, commit_subject_chars } = LIMITS;
    const options = [
      "--date-order",
      `--max-count=${listed_commits}`,
      `--format=%<(${commit_subject_chars},trunc)%s`,
    ];
    const listed = (await this.walk([tip], options)).toString("latin1").matchAll(/commit (\w+)\n([^\n]*)\n/g);
    const commits = [...listed].map(([, id = "", subject = ""]) => ({
      id,
      subject: shown(subject.slice(0, 4 * commit_subject_chars)).trimEnd(),
    }));
    return { name, tip, commits, commit_count: await this.count([tip]) };
  }

  /** Its date is its parent's or the plan's, so that the same tree always gives the same commit. */
  async commit(tree: string, parent: string | undefined, message: string): Promise<string> {
    const dated = parent ? await this.git.text(["rev-list", "--timestamp", "--max-count=1", parent]) : "0";
    const date = `@${Math.max(Number.parseInt(dated, 10), Math.floor(this.plan.created_ms / 1000))} +0000`;
    const git = this.git.with({ GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
    return git.text(["commit-tree", tree, ...(parent ? ["-p", parent] : []), "-m", message]);
  }

  /** Hands `receive` a pack of all that the user's repository lacks for these tips. */
  async send(tips: string[], receive: (pack: FileHandle) => Promise<void>): Promise<void> {
    for (const tip of tips) await this.check(tip);
    const base = join(this.folder, "sent");
    const objects = await this.walk(tips, ["--objects"]);
    const name = await this.git.text(["pack-objects", "--quiet", "--delta-base-offset", base], objects);
    await using pack = await open(`${base}-${name}.pack`);
    for (const ending of ["pack", "idx", "rev"]) await rm(`${base}-${name}.${ending}`, { force: true });
    await receive(pack);
  }
}
