import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { type FileHandle, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { collectPaced } from "../../sandbox/base/paced.ts";
import { flush } from "../../sandbox/files/disk/disk.ts";
import { foldersAbove, fromText, shown } from "../../sandbox/files/tree/paths.ts";
import {
  isOfRepository,
  lastValue,
  listSettings,
  type Setting,
} from "../../sandbox/process/contents/git/config.ts";
import {
  checkBelongsTo,
  findRepository,
  mayBeInRepository,
  objectFolders,
  type Repository,
} from "../../sandbox/process/contents/git/find-repository.ts";
import { gitOutside } from "../../sandbox/process/contents/git/run-git.ts";
import { LIMITS } from "../base/limits.ts";
import type { PlanBranch } from "../plans/plan-commits.ts";
import type { Destination } from "./destination.ts";
import { Git, inputOf, recordsOf, settingVariables } from "./git.ts";

/** Its reflog keeps the commits of removed branches for as long as git keeps any, and they do not count as dangling. */
const UNDONE = "TOOLWARD_UNDO_HEAD";
/** These name the branch that a worktree will return to. */
const RESUMED_BRANCH = ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

const refOf = ({ name }: PlanBranch): string => `refs/heads/${name}`;
const textIn = (file: string): Promise<string | undefined> => readFile(file, "utf8").catch(() => undefined);

/** The repository of a workspace. Only plumbing runs on it, with no hooks, and nothing touches its index or HEAD. */
export class UserRepository {
  readonly git: Git;
  readonly folders: Repository;
  readonly #workspace: string;
  readonly #settings: Setting[];

  private constructor(workspace: string, folders: Repository, settings: Setting[]) {
    const hooks = settings.flatMap(({ key }) => /^hook\..+\.(?=event$)/s.exec(key) ?? []);
    const overrides = settingVariables({
      "core.fsync": "all",
      ...Object.fromEntries(hooks.map((hook) => [`${hook}enabled`, "false"])),
    });
    this.git = new Git(workspace, folders.top, { GIT_DIR: folders.git_folder, ...overrides });
    this.folders = folders;
    this.#workspace = workspace;
    this.#settings = settings;
  }

  /** Undefined if the workspace is in none. Throws, with the reason, if it is in one that cannot be used. */
  static async of(workspace: string): Promise<UserRepository | undefined> {
    if (!existsSync(workspace) || !mayBeInRepository(workspace)) return undefined;
    const git = gitOutside(workspace);
    const settings = await listSettings(git, workspace);
    const folders = await findRepository(git, workspace, settings.filter(isOfRepository));
    checkBelongsTo(workspace, folders);
    return new UserRepository(workspace, folders, settings);
  }

  async asDestination(): Promise<Destination> {
    const { folders } = this;
    const [listed, worktrees] = await Promise.all([
      this.git.run(["for-each-ref", "--format=^%(objectname) %(refname)"]),
      this.#worktrees(),
    ]);
    const refs = await recordsOf(listed);
    const names = await collectPaced(refs, (line) => shown(line.slice(line.indexOf(" ") + 1)));
    const exclusions = await collectPaced(refs, (line) => line.slice(0, line.indexOf(" ")));
    const subfolder = fromText(relative(folders.top, this.#workspace));
    return {
      workspace: this.#workspace,
      prefix: subfolder && `${subfolder}/`,
      history: {
        format: lastValue(folders.settings, "extensions.objectformat") ?? "sha1",
        object_folders: objectFolders(folders),
        shallow_file: join(folders.common_folder, "shallow"),
      },
      settings: this.#settings,
      refs: {
        names: names.concat(worktrees.branches),
        exclusions: await inputOf(exclusions.concat(worktrees.ids.map((id) => `^${id}`))),
        version: `${hash("sha256", listed)} ${JSON.stringify(worktrees)}`,
      },
    };
  }

  /** The commits at which HEAD has been since that time, newest first. */
  async headsSince(since_ms: number): Promise<string[]> {
    const head = await this.git.commitOf("HEAD");
    if (!head) return [];
    const log = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd"];
    const entries = await this.git.lines([...log, `--max-count=${LIMITS.reflog_entries}`, "HEAD", "--"]);
    const older = entries.findIndex((it) => Number(/\{(\d+)\}/.exec(it)?.[1]) < Math.floor(since_ms / 1000));
    const recent = older === -1 ? entries : entries.slice(0, older + 1);
    return [...new Set([head, ...recent.map((it) => it.slice(0, it.indexOf(" ")))])];
  }

  async receive(pack: FileHandle): Promise<void> {
    await this.git.run(["index-pack", "--stdin", "--strict"], pack);
    await flush(join(this.folders.common_folder, "objects/pack"));
  }

  /** Makes all or none. Their objects must be there. */
  async addBranches(branches: PlanBranch[], reason: string): Promise<void> {
    const commands = branches.map((it) => `create ${refOf(it)} ${it.tip}\n`).join("");
    await this.git.run(["update-ref", "--no-deref", "-m", reason, "--stdin"], Buffer.from(commands));
    await this.#flushRefs(branches);
  }

  /** Removes those that are still at their tips and not checked out, and gives the names of the others that exist. */
  async removeBranches(branches: PlanBranch[], reason: string): Promise<string[]> {
    const inUse = [...(await this.#worktrees()).branches, ...(await this.#resumedBranches())];
    const kept: string[] = [];
    for (const branch of branches) {
      const [ref, { name, tip }] = [refOf(branch), branch];
      // A git that was killed while it made the branch has left its lock, with the tip in it.
      const lock = join(this.folders.common_folder, `${ref}.lock`);
      if ((await textIn(lock))?.trim() === tip) await rm(lock, { force: true });
      const now = await this.git.text(["for-each-ref", "--format=%(refname) %(objectname)", ref]);
      const exists = now.startsWith(`${ref} `);
      if (exists && (now !== `${ref} ${tip}` || inUse.includes(ref))) kept.push(name);
      else if (await this.git.commitOf(tip)) {
        await this.git.run(["update-ref", "--create-reflog", "-m", `${reason}: ${name}`, UNDONE, tip]);
        if (exists) await this.git.run(["update-ref", "--no-deref", "-d", ref, tip]);
      }
    }
    await this.#flushRefs(branches);
    return kept;
  }

  /** git syncs a ref's file, and not the folders that name it. */
  async #flushRefs(branches: PlanBranch[]): Promise<void> {
    for (const folder of new Set(["", "reftable", ...branches.flatMap((it) => foldersAbove(refOf(it)))])) {
      const path = join(this.folders.common_folder, folder);
      if (existsSync(path))
        await flush(path).catch((error) => error.code === "ENOENT" || Promise.reject(error));
    }
  }

  /** What is checked out, in any worktree. */
  async #worktrees(): Promise<{ branches: string[]; ids: string[] }> {
    const listed = await this.git.text(["worktree", "list", "--porcelain"]);
    return {
      branches: listed.match(/(?<=^branch ).+$/gm) ?? [],
      ids: listed.match(/(?<=^HEAD )(?!0+$)[0-9a-f]+$/gm) ?? [],
    };
  }

  async #resumedBranches(): Promise<string[]> {
    const { common_folder } = this.folders;
    const linked = await readdir(join(common_folder, "worktrees")).catch(() => []);
    const folders = [common_folder, ...linked.map((name) => join(common_folder, "worktrees", name))];
    const names = await Promise.all(
      folders.flatMap((it) => RESUMED_BRANCH.map((file) => textIn(join(it, file)))),
    );
    return names.flatMap((name) => name?.trim().replace(/^(refs\/heads\/)?/, "refs/heads/") ?? []);
  }
}
