// Decides which version of the user's file a job's write starts from: its base. An apply goes ahead only if
// the workspace still holds the base, so no edit of the user's is overwritten unseen. Where the base is
// uncertain, the change is marked for a person to judge.
import { nodesOf } from "../tree/folder-cache.ts";
import { foldersAbove, type TreePath } from "../tree/paths.ts";
import type { Tree, TreeNode } from "../tree/tree.ts";
import { Baseline } from "./baseline.ts";
import { type Entry, isFolder, isSame, type StagedChange } from "./changes.ts";
import { stampHashOf } from "./contents.ts";
import type { DraftFiles } from "./draft-files.ts";
import { mayHoldUnreadChange, type PlanHistory } from "./history.ts";
import { isSeenVersion } from "./seen-files.ts";
import { UntouchedPaths } from "./untouched.ts";

/** Who makes a change: a tool through `ctx.fs`, or a program that was shown the workspace as of `view`. */
export type Writer = { kind: "tool" } | { kind: "program"; view: Baseline };

export type BaseVersion = Omit<StagedChange, "entry">;

export interface PendingWrite {
  path: TreePath;
  entry: Entry;
  writer: Writer;
  /** The plan's earlier change of the path, if there is one. */
  staged: StagedChange | undefined;
  /** From `untouchedFor`, and shared by the writes of one batch. */
  untouched: UntouchedPaths;
}

export interface JobHistory extends PlanHistory {
  /** When the attempt began. */
  started_ms: number;
}

/** These are copied even when deleted, since they tell the branches that a plan has moved from the user's. */
const GIT_REFS = /^\.git\/(refs\/heads\/|reftable\/|packed-refs$|HEAD$)/;

/** Size and modification time. The change time is left out, because unlocking a file to read it alters that. */
const contentStamp = (node: TreeNode | undefined): string | undefined =>
  node?.type === "file" ? `${node.size} ${node.mtime_ms}` : node?.type;

/** Finds the base of each write that one job makes. */
export class BaseVersions {
  readonly #history: JobHistory | undefined;
  readonly #workspace: Tree;
  readonly #files: DraftFiles;
  readonly #jobStart: Baseline;
  /**
   * The paths that this job has read.
   * Each has the file's stamp if it came from the workspace and not the stage.
   */
  readonly #read = new Map<TreePath, string | undefined>();

  /** `workspace` must see into locked folders. Writes that go straight to it have no `history`. */
  constructor(workspace: Tree, files: DraftFiles, history: JobHistory | undefined) {
    this.#history = history;
    this.#workspace = workspace;
    this.#files = files;
    this.#jobStart = new Baseline(workspace, history?.started_ms);
  }

  /** Records a read. A later write of that path counts as an edit, which keeps what the user had put there. */
  noteRead(path: TreePath, stamp: string | undefined): void {
    this.#read.set(path, stamp);
  }

  untouchedFor(writer: Writer): UntouchedPaths {
    const view = writer.kind === "program" ? writer.view : undefined;
    const all = [this.#jobStart, view, this.#history?.planStart, this.#history?.workStart];
    return new UntouchedPaths(nodesOf(this.#workspace), { all: all.filter((it) => it !== undefined), view });
  }

  async of(write: PendingWrite): Promise<BaseVersion> {
    const version = await this.#versionOf(write);
    return write.staged?.got_markers ? { ...version, got_markers: true } : version;
  }

  async #versionOf(write: PendingWrite): Promise<BaseVersion> {
    const { path, entry, writer, staged } = write;
    const { raced, unread, ...first } = staged ?? (await this.#firstBase(write));
    const base = entry === null ? first.base : await this.#withCopy(first.base, write);
    if (isSame(base, entry)) return { base };
    if (unread !== "kept" || (staged && isSame(staged.entry, entry))) return { base, raced, unread };

    const seen = this.#history?.seen.inPlan(path);
    if (staged && seen !== undefined && isSeenVersion(seen, base)) return { base, raced };
    if (writer.kind === "tool" && this.#read.has(path) && entry !== null) return { base, raced, unread };
    // The writer has not seen the user's change. A tool's write is based on the version that the agent read,
    // if there is one. What a program's write is based on is unknown.
    const hasNotRead = seen === undefined || seen?.shown_bytes !== undefined;
    if (writer.kind === "program" || hasNotRead || (seen === null && entry === null))
      return { base, raced, unread: "at risk" };
    if (seen === null) return { base: null, raced };
    const seenBase = seen.file && (await this.#files.keepSeen(seen.file));
    return seenBase === undefined ? { base, raced: true } : { base: seenBase, raced };
  }

  /**
   * The base of the plan's first write to a path:
   * the user's current file, marked if it may have changed unseen.
   */
  async #firstBase({ path, entry, writer, untouched }: PendingWrite): Promise<BaseVersion> {
    const history = this.#history;
    const isKnownToAgent = this.#read.has(path) || this.#wasSeen(path);
    if (!isKnownToAgent && untouched.isInNewFolder(path)) return { base: null };
    const { look } = untouched;
    const node = look(path);
    const take = (): Promise<Entry> =>
      entry === null && !GIT_REFS.test(path)
        ? this.#files.noteDeleted(node, isKnownToAgent)
        : this.#files.keep(node);
    const hasMovedSince = (): boolean => contentStamp(look(path)) !== contentStamp(node);
    if (node && !isKnownToAgent && untouched.isOld(path)) {
      const base = await take();
      const wasRead = base?.type === "file" && base.uncopied !== "by stamp";
      return wasRead && hasMovedSince() ? { base, raced: true } : { base };
    }

    const stamp = node?.type === "file" ? node.stamp : undefined;
    const since = (baseline: Baseline | undefined) => baseline?.[node ? "ofPresent" : "ofAbsent"](path);
    // A gated MCP server runs on between its calls, and sees a file that was saved in place before this call.
    const view = writer.kind === "program" ? writer.view : undefined;
    const wasSavedInPlace = view && node?.type === "file" && isAtMostEditedInPlace(view, path);
    const [sinceView, sinceJob] = [wasSavedInPlace ? "same" : since(view), since(this.#jobStart)];
    const base = await take();

    const readStamp = this.#read.get(path);
    const hasMoved = hasMovedSince() || (readStamp ?? stamp) !== stamp;
    const seen = history?.seen.inPlan(path);
    const isChangedMeanwhile = [sinceView, sinceJob].includes("changed");
    // A file that is just as the agent read it was touched, or changed and changed back. Only a person can say which.
    const isAsRead = seen?.file !== undefined && isSeenVersion(seen, base) && isSame(seen.file, base);
    if (hasMoved || (isChangedMeanwhile && !isAsRead)) return { base, raced: true };
    if (isChangedMeanwhile) return { base, unread: "at risk" };
    if (!history || isFolder(base) || (base === null && isFolder(entry))) return { base };

    const isUnread =
      (seen === undefined && sinceView === "unsure") ||
      mayHoldUnreadChange(history, path, base && { ...base, stamp });
    return isUnread ? { base, unread: "kept" } : { base };
  }

  #wasSeen(path: TreePath): boolean {
    const seen = this.#history?.seen;
    return seen !== undefined && (seen.inPlan(path) !== undefined || seen.inEarlierPlans(path) !== undefined);
  }

  /**
   * A deleted file is copied once the plan puts something in its place, since that has to be compared with it.
   * If the user has changed it by then, the base stays as it is, and an apply reports the conflict.
   */
  async #withCopy(base: Entry, { path, untouched }: PendingWrite): Promise<Entry> {
    if (base?.type !== "file" || !base.uncopied) return base;
    const copy = await this.#files.keep(untouched.look(path));
    const node = untouched.look(path);
    if (copy?.type !== "file" || node?.type !== "file" || copy.mode !== base.mode) return base;
    return (base.uncopied === "by hash" ? copy.hash : stampHashOf(node)) === base.hash ? copy : base;
  }
}

/** Whether no folder above a path has changed, so that nothing there can have been replaced, moved or deleted. */
const isAtMostEditedInPlace = (view: Baseline, path: TreePath): boolean =>
  !["", ...foldersAbove(path)].some((folder) => view.isNewer(folder));
