// Decides which version of the user's file a job's write starts from: its base. An apply goes ahead only if
// the workspace still holds the base, so no edit of the user's is overwritten unseen. Where the base is
// uncertain, the change is marked for a person to judge.
import { foldersAbove, type TreePath } from "../tree/paths.ts";
import type { Tree, TreeNode } from "../tree/tree.ts";
import { Baseline } from "./baseline.ts";
import { type Entry, isFolder, isSame, type StagedChange, type StoredFile } from "./changes.ts";
import { mayHoldUnreadChange, type PlanHistory } from "./history.ts";
import { isSeenVersion } from "./seen-files.ts";

/** Who makes a change: a tool through `ctx.fs`, or a program that was shown the workspace as of `view`. */
export type Writer = { kind: "tool" } | { kind: "program"; view: Baseline };

export type BaseVersion = Omit<StagedChange, "entry">;

export interface PendingWrite {
  path: TreePath;
  entry: Entry;
  writer: Writer;
  /** The plan's earlier change of the path, if there is one. */
  staged: StagedChange | undefined;
}

/** Access to the user's files. `take` and `takeSeen` copy a version into the stage's blobs. */
export interface UserFiles {
  look(path: TreePath): TreeNode | undefined;
  take(node: TreeNode | undefined): Promise<Entry>;
  /** Takes the version that the agent read earlier. Undefined if its copy is gone. */
  takeSeen(file: StoredFile): Promise<Entry | undefined>;
}

export interface JobHistory extends PlanHistory {
  /** When the attempt began. */
  started_ms: number;
}

/** Size and modification time. The change time is left out, because unlocking a file to read it alters that. */
const contentStamp = (node: TreeNode | undefined): string | undefined =>
  node?.type === "file" ? `${node.size} ${node.mtime_ms}` : node?.type;

/** Finds the base of each write that one job makes. */
export class BaseVersions {
  readonly #history: JobHistory | undefined;
  readonly #userFiles: UserFiles;
  readonly #jobStart: Baseline;
  /**
   * The paths that this job has read.
   * Each has the file's stamp if it came from the workspace and not the stage.
   */
  readonly #read = new Map<TreePath, string | undefined>();

  /** Writes that go straight to the workspace have no `history`. */
  constructor(workspace: Tree, userFiles: UserFiles, history: JobHistory | undefined) {
    this.#history = history;
    this.#userFiles = userFiles;
    this.#jobStart = new Baseline(workspace, history?.started_ms);
  }

  /** Records a read. A later write of that path counts as an edit, which keeps what the user had put there. */
  noteRead(path: TreePath, stamp: string | undefined): void {
    this.#read.set(path, stamp);
  }

  async of(write: PendingWrite): Promise<BaseVersion> {
    const version = await this.#versionOf(write);
    return write.staged?.got_markers ? { ...version, got_markers: true } : version;
  }

  async #versionOf(write: PendingWrite): Promise<BaseVersion> {
    const { path, entry, writer, staged } = write;
    const { base, raced, unread } = staged ?? (await this.#firstBase(write));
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
    const seenBase = seen.file && (await this.#userFiles.takeSeen(seen.file));
    return seenBase === undefined ? { base, raced: true } : { base: seenBase, raced };
  }

  /**
   * The base of the plan's first write to a path:
   * the user's current file, marked if it may have changed unseen.
   */
  async #firstBase({ path, entry, writer }: PendingWrite): Promise<BaseVersion> {
    const { look, take } = this.#userFiles;
    const node = look(path);
    const stamp = node?.type === "file" ? node.stamp : undefined;
    const since = (baseline: Baseline | undefined) => baseline?.[node ? "ofPresent" : "ofAbsent"](path);
    // A gated MCP server runs on between its calls, and sees a file that was saved in place before this call.
    const view = writer.kind === "program" ? writer.view : undefined;
    const wasSavedInPlace = view && node?.type === "file" && isAtMostEditedInPlace(view, path);
    const [sinceView, sinceJob] = [wasSavedInPlace ? "same" : since(view), since(this.#jobStart)];
    const base = await take(node);

    const readStamp = this.#read.get(path);
    const hasMoved = contentStamp(look(path)) !== contentStamp(node) || (readStamp ?? stamp) !== stamp;
    const history = this.#history;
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
}

/** Whether no folder above a path has changed, so that nothing there can have been replaced, moved or deleted. */
const isAtMostEditedInPlace = (view: Baseline, path: TreePath): boolean =>
  !["", ...foldersAbove(path)].some((folder) => view.isNewer(folder));
