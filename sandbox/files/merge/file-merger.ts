// Merges what the plan and the user have at one path, as far as those are files or links.

import pLimit from "p-limit";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import {
  type Entry,
  isLeaf,
  isSame,
  resembles,
  type StagedChange,
  type StoredFile,
} from "../changes/changes.ts";
import { contentsOf, stampHashOf } from "../changes/contents.ts";
import { NEW_FILE_MODE } from "../changes/desired.ts";
import type { StageParts } from "../changes/draft-files.ts";
import { hashFile } from "../disk/disk.ts";
import { isLocked } from "../disk/owner-access.ts";
import type { TreePath } from "../tree/paths.ts";
import type { FileNode, TreeNode } from "../tree/tree.ts";
import { mergeLinesInThread } from "./lines-thread.ts";
import { markersFor } from "./markers.ts";

/** Why a path cannot be merged. */
export type Obstacle = "binary" | "too large" | "too slow" | "link" | "file against folder" | "special file";

export interface MergedFile {
  /** A file or a link, or null if neither is left. */
  entry: Entry;
  got_markers?: true;
  unread?: "at risk";
}

export const leafOf = (entry: Entry): Entry => (isLeaf(entry) ? entry : null);

/** Names what a file or link holds, without its mode. */
export function contentOf(entry: Entry): string {
  return entry?.type === "file" ? entry.hash : entry?.type === "symlink" ? `-> ${entry.target}` : "";
}

/** Each bit that either side has changed is changed. */
export const mergedMode = (base: number, plan: number, user: number): number =>
  base ^ ((base ^ plan) | (base ^ user));

/** It stores new blobs in the stage, and changes nothing else. */
export class FileMerger {
  readonly #stage: StageParts;
  /** So that only one file's versions are in memory. */
  readonly #oneTextAtATime = pLimit(1);
  #bytes = 0;
  /** One slow file dooms the merge, so no time is spent on others. */
  #hasGivenUp = false;

  constructor(stage: StageParts) {
    this.#stage = stage;
  }

  /** The user's version as an entry. A file is copied only if it holds something that the stage does not know. */
  async take(node: Exclude<TreeNode, { type: "other" }> | undefined, staged: StagedChange): Promise<Entry> {
    if (node?.type !== "file") return node ?? null;
    const { mode, mtime_ms, size } = node;
    const known = await this.#knownAs(node, staged);
    if (known) return known.mode === mode ? known : { ...known, mode, mtime_ms };
    this.#count(size);
    const blob = await this.#stage.tree.blobs.putFile(node, this.#stage.ownerAccess);
    return { type: "file", mode, mtime_ms, ...blob };
  }

  async merge(path: TreePath, staged: StagedChange, user: Entry): Promise<MergedFile | Obstacle> {
    // A new hard link or a change of owner moves a stamp too. Only a person can say whether that was all.
    if (staged.entry === null && !staged.raced && resembles(staged.base, user) && !isSame(staged.base, user))
      return { entry: null, unread: "at risk" };
    // After a race, the version that the plan's change started from is lost.
    const base = staged.raced ? undefined : leafOf(staged.base);
    const merged = await this.#mergeContents(path, base, leafOf(staged.entry), leafOf(user));
    if (typeof merged === "string" || merged.entry?.type !== "file") return merged;
    const [plan, before] = [staged.entry, staged.base?.type === "file" ? staged.base.mode : NEW_FILE_MODE];
    const hasTwoModes = plan?.type === "file" && user?.type === "file";
    const mode = hasTwoModes ? mergedMode(before, plan.mode, user.mode) : merged.entry.mode;
    return mode === merged.entry.mode ? merged : { ...merged, entry: { ...merged.entry, mode } };
  }

  async #knownAs(node: FileNode, { base, entry, raced }: StagedChange): Promise<StoredFile | undefined> {
    // A file whose deletion raced comes back, and then its base needs a copy.
    const known = raced ? [entry] : [base, entry];
    const alike = known.filter((it): it is StoredFile => it?.type === "file" && it.size === node.size);
    if (alike[0]?.hash === stampHashOf(node)) return alike[0];
    if (alike.length === 0) return undefined;
    const hash = await hashFile(isLocked(node) ? this.#stage.ownerAccess.open(node.source) : node.source);
    return alike.find((it) => it.hash === hash);
  }

  async #mergeContents(
    path: TreePath,
    base: Entry | undefined,
    plan: Entry,
    user: Entry,
  ): Promise<MergedFile | Obstacle> {
    const before = base === undefined ? undefined : contentOf(base);
    if ([before, contentOf(plan)].includes(contentOf(user))) return { entry: plan };
    if (before === contentOf(plan)) return { entry: user };
    if (plan?.type === "symlink" || user?.type === "symlink") return "link";
    return this.#oneTextAtATime(() => this.#mergeTexts(path, base, plan, user));
  }

  async #mergeTexts(
    path: TreePath,
    base: Entry | undefined,
    plan: Entry,
    user: Entry,
  ): Promise<MergedFile | Obstacle> {
    const files = [plan && user && base, plan, user].map((it) => (it?.type === "file" ? it : undefined));
    if (files.some((file) => file && file.size > SANDBOX_LIMITS.merge_file_bytes)) return "too large";
    const contents = await Promise.all(files.map((file) => file && contentsOf(path, file, this.#stage.tree)));
    if (contents.some((bytes) => bytes?.includes(0))) return "binary";
    if (this.#hasGivenUp) return { entry: plan };
    const [baseText, planText, userText] = contents.map((bytes) => bytes?.toString("latin1"));
    const markers = markersFor(path);
    const merged = await mergeLinesInThread({ base: baseText, plan: planText, user: userText, markers });
    this.#hasGivenUp ||= !merged;
    if (!merged) return "too slow";

    const bytes = Buffer.from(merged.text, "latin1");
    this.#count(bytes.length);
    const hash = await this.#stage.tree.blobs.putBytes(bytes);
    const { mode } = (plan ?? user) as StoredFile;
    const entry = { type: "file", mode, size: bytes.length, mtime_ms: Date.now(), hash } as const;
    return merged.hasOverlap ? { entry, got_markers: true } : { entry };
  }

  #count(bytes: number): void {
    const refusal = this.#stage.quota.refusalOf(this.#bytes + bytes);
    if (refusal) throw refusal;
    this.#bytes += bytes;
  }
}
