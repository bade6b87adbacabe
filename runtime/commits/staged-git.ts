// Finds the files of a plan's git folder that hold its refs and objects. Nothing else of that folder is ever used.
import { execFile } from "node:child_process";
import { existsSync, lstatSync, statSync } from "node:fs";
import { link, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { SANDBOX_LIMITS } from "../../sandbox/base/limits.ts";
import { eachPaced } from "../../sandbox/base/paced.ts";
import { pacer } from "../../sandbox/base/pacer.ts";
import { systemPath } from "../../sandbox/base/system-path.ts";
import { isFolder, isSame, type StagedChange } from "../../sandbox/files/changes/changes.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import { copyBytes } from "../../sandbox/files/disk/copy-bytes.ts";
import { pin } from "../../sandbox/files/disk/pinned.ts";
import { foldersAbove, onDisk, type TreePath } from "../../sandbox/files/tree/paths.ts";
import { nodeAt, type Tree, type TreeNode, walkTree } from "../../sandbox/files/tree/tree.ts";
import { firstRefsFolder, privateGitFolder } from "../../sandbox/process/contents/git/outside-repository.ts";
import { savedFileIn } from "../../sandbox/process/contents/git/saved-contents.ts";
import { sha256 } from "../base/ids.ts";
import { recordsOf } from "./git.ts";

/** By its path in a git folder, what puts each file at another place. */
export type GitFiles = Map<TreePath, (target: Buffer) => Promise<void>>;

export interface StagedGit {
  /** It changes whenever the plan's refs do. Undefined if the plan has changed none. */
  version: string | undefined;
  /** The hash of the plan's objects. It counts only where the user has no repository. */
  format?: string;
  /** The git folders of other repositories in the workspace, in which the plan has changed a branch. */
  others: TreePath[];
  /** The refs with the plan's objects, and the refs as they would be without the plan. */
  files(): Promise<{ now: GitFiles; before: GitFiles }>;
}

const REF_FILE = /^(HEAD|packed-refs|(refs\/heads|reftable)\/.+)$/s;
const OBJECT_FILE = /^objects\/([0-9a-f]{2}\/[0-9a-f]+|pack\/[\w.-]+\.(pack|idx))$/;
const SHA256_FILE = /^objects\/(..\/[0-9a-f]{62}|pack\/pack-[0-9a-f]{64}\.pack)$/;
const OF_OTHER_REPOSITORY = /^(\.git\/modules\/.+?|.+?\/\.git)\/(objects\/[0-9a-f]{2}\/|objects\/pack\/)/s;

/** For a `.git` folder in the workspace, which is staged like any other. */
export async function inStage(tree: StagedTree): Promise<StagedGit> {
  const { workspace, blobs } = tree;
  const staged = new Map<TreePath, StagedChange>();
  const others = new Set<TreePath>();
  const refs: string[] = [];
  let format: string | undefined;
  await eachPaced(tree.changes.snapshot(), ([path, change]) => {
    if (!path.includes(".git/")) return;
    const name = path.startsWith(".git/") ? path.slice(".git/".length) : "";
    if (name) staged.set(name, change);
    if (change.entry?.type !== "file" || isSame(change.base, change.entry)) return;
    if (REF_FILE.test(name)) refs.push(`${name} ${change.entry.hash}`);
    if (SHA256_FILE.test(name)) format = "sha256";
    const [, other] = OF_OTHER_REPOSITORY.exec(path) ?? [];
    if (other) others.add(other);
  });

  async function filesOf(side: "entry" | "base"): Promise<GitFiles> {
    const files: GitFiles = new Map();
    const pace = pacer();
    const isCovered = (folder: TreePath): boolean =>
      staged.has(folder) && !isFolder(staged.get(folder)?.[side]);
    for (const [path, node] of refFilesOf(workspace)) {
      const name = path.slice(".git/".length);
      if (node?.type === "file" && !staged.has(name) && !foldersAbove(name).some(isCovered))
        files.set(name, (target) => copyBytes(node.source, target, "w"));
      await pace();
    }
    for (const [name, { [side]: entry }] of staged) {
      const blob = entry?.type === "file" && blobs.pathOf(entry.hash);
      if (blob && side === "entry" && OBJECT_FILE.test(name)) files.set(name, (target) => link(blob, target));
      else if (blob && REF_FILE.test(name)) files.set(name, (target) => copyBytes(blob, target, "w"));
      await pace();
    }
    return files;
  }

  return {
    version: refs.length > 0 ? sha256(refs.join("\n")) : undefined,
    format,
    others: [...others].sort(),
    files: async () => ({ now: await filesOf("entry"), before: await filesOf("base") }),
  };
}

function* refFilesOf(workspace: Tree): Generator<[TreePath, TreeNode | undefined]> {
  for (const path of [".git/HEAD", ".git/packed-refs"]) yield [path, nodeAt(workspace, path)];
  for (const folder of [".git/refs/heads", ".git/reftable"])
    if (isFolder(nodeAt(workspace, folder))) yield* walkTree(workspace, folder);
}

/** For the private git folder that the jail's git `contents` hold. Undefined if the plan has none. */
export async function inPrivateFolder(contents: string): Promise<StagedGit | undefined> {
  const folder = privateGitFolder(contents);
  if (!existsSync(folder) || !existsSync(savedFileIn(contents))) return undefined;
  const isNew = ["-type", "f", "-cnewer", savedFileIn(contents), "-printf", "%P\\0%i %C@\\0"];
  const written = await find(folder, ["-path", "./objects", "-prune", "-o", ...isNew]);
  const names = written.filter((_, index) => index % 2 === 0);
  const refs = names.flatMap((name, index) =>
    REF_FILE.test(name) ? `${name} ${written[2 * index + 1]}` : [],
  );
  return {
    version: refs.length > 0 ? sha256(refs.sort().join("\n")) : undefined,
    others: [...new Set(names.flatMap((name) => OF_OTHER_REPOSITORY.exec(`.git/${name}`)?.[1] ?? []))].sort(),
    files: async () => ({ now: await filesIn(folder), before: await filesIn(firstRefsFolder(contents)) }),
  };
}

/** Programs may be writing in the folder, so no link is followed. */
async function filesIn(folder: string): Promise<GitFiles> {
  const files: GitFiles = new Map();
  const pace = pacer();
  for (const name of existsSync(folder) ? await find(folder, ["-type", "f", "-printf", "%P\\0"]) : []) {
    const source = onDisk(folder, name);
    if (OBJECT_FILE.test(name)) files.set(name, (target) => linkPinned(source, target));
    else if (REF_FILE.test(name)) files.set(name, (target) => copyPinned(source, target));
    await pace();
  }
  return files;
}

async function copyPinned(source: Buffer, target: Buffer): Promise<void> {
  using pinned = pin(source);
  const { git_output_bytes } = SANDBOX_LIMITS;
  if (statSync(pinned.path).size > git_output_bytes)
    throw new Error(`a file of refs has more than ${git_output_bytes} bytes`);
  await copyBytes(pinned.path, target, "w");
}

async function linkPinned(source: Buffer, target: Buffer): Promise<void> {
  using pinned = pin(source);
  await link(source, target);
  if (lstatSync(target).ino === statSync(pinned.path).ino) return;
  await rm(target);
  throw new Error("a file of the plan's git folder was replaced while it was being read");
}

async function find(cwd: string, expression: string[]): Promise<string[]> {
  const [maxBuffer, timeout] = [SANDBOX_LIMITS.git_output_bytes, SANDBOX_LIMITS.git_timeout_ms];
  const options = { cwd, env: { PATH: systemPath() }, maxBuffer, timeout, encoding: "buffer" } as const;
  const { stdout } = await promisify(execFile)(
    "find",
    [".", "-ignore_readdir_race", ...expression],
    options,
  ).catch(({ stderr, message }) => Promise.reject(new Error(`${stderr}`.split("\n")[0] || message)));
  return recordsOf(stdout, "\0");
}
