// Decides which version of the user's file a job's write starts from: its base. An apply goes ahead only if
// the workspace still holds the base, so no edit of the user's is overwritten unseen. Where the base is
// uncertain, the change is marked for a person to judge.
import type { TreePath } from "../tree/paths.ts";
import type { Tree, TreeNode } from "../tree/tree.ts";
import { Baseline } from "./baseline.ts";
import { type Entry, isFolder, isSame, type StagedChange, type StoredFile } from "./changes.ts";
import { isSeenVersion, type SeenFile, type SeenFiles } from "./seen-files.ts";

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

/**
 * What a plan knows of the workspace's past: the versions that the agent read, and the state when the plan
 * began.
 */
export interface PlanHistory {
  seen: SeenFiles;
  start: Baseline;
}

/** Size and modification time. The change time is left out, because unlocking a file to read it alters that. */
const contentStamp = (node: TreeNode | undefined): string | undefined =>
  node?.type === "file" ? `${node.size} ${node.mtime_ms}` : node?.type;

/** Finds the base of each write that one job makes. */
export class BaseVersions {
  readonly #history: PlanHistory | undefined;
  readonly #userFiles: UserFiles;
  readonly #jobStart: Baseline;
  /**
   * The paths that this job has read. Each has the file's stamp if it came from the workspace and not the
   * stage.
   */
  readonly #read = new Map<TreePath, string | undefined>();

  /** Writes that go straight to the workspace have no `history`. */
  constructor(workspace: Tree, userFiles: UserFiles, history: PlanHistory | undefined) {
    this.#history = history;
    this.#userFiles = userFiles;
    this.#jobStart = new Baseline(workspace);
  }

  /** Records a read. A later write of that path counts as an edit, which keeps what the user had put there. */
  noteRead(path: TreePath, stamp: string | undefined): void {
    this.#read.set(path, stamp);
  }

  async of(write: PendingWrite): Promise<BaseVersion> {
    const { path, entry, writer, staged } = write;
    const { base, raced, unread } = staged ?? (await this.#firstBase(write));
    if (isSame(base, entry)) return { base };
    if (unread !== "kept" || (staged && isSame(staged.entry, entry))) return { base, raced, unread };

    const seen = this.#history?.seen.inPlan(path);
    if (staged && seen !== undefined && isSeenVersion(seen, base, undefined)) return { base, raced };
    if (writer.kind === "tool" && this.#read.has(path) && entry !== null) return { base, raced, unread };
    // The writer has not seen the user's change. A tool's write is based on the version that the agent read,
    // if there is one. What a program's write is based on is unknown.
    if (writer.kind === "program" || seen === undefined || (seen === null && entry === null))
      return { base, raced, unread: "at risk" };
    if (seen === null) return { base: null, raced };
    const seenBase = seen.file && (await this.#userFiles.takeSeen(seen.file));
    return seenBase === undefined ? { base, raced: true } : { base: seenBase, raced };
  }

  /**
   * The base of the plan's first write to a path: the user's current file, marked if it may have changed
   * unseen.
   */
  async #firstBase({ path, entry, writer }: PendingWrite): Promise<BaseVersion> {
    const { look, take } = this.#userFiles;
    const node = look(path);
    const stamp = node?.type === "file" ? node.stamp : undefined;
    const since = (baseline: Baseline | undefined) => baseline?.[node ? "ofPresent" : "ofAbsent"](path);
    const sinceView = since(writer.kind === "program" ? writer.view : undefined);
    const [sinceJob, sincePlan] = [since(this.#jobStart), since(this.#history?.start)];
    const base = await take(node);

    const readStamp = this.#read.get(path);
    const hasMoved = contentStamp(look(path)) !== contentStamp(node) || (readStamp ?? stamp) !== stamp;
    if (hasMoved || sinceView === "changed" || sinceJob === "changed") return { base, raced: true };
    if (!this.#history || isFolder(base) || (base === null && isFolder(entry))) return { base };

    const differsFrom = (seen: SeenFile | undefined): boolean =>
      seen !== undefined && !isSeenVersion(seen, base, stamp);
    const { seen } = this.#history;
    const seenInPlan = seen.inPlan(path);
    const mayBeNew =
      sinceView === "unsure" ||
      sincePlan === "changed" ||
      // For a missing file, "unsure" is ignored: it would mark every new file in a folder that the user has
      // worked in.
      (sincePlan === "unsure" && base !== null) ||
      (writer.kind === "tool" && differsFrom(seen.inEarlierPlans(path)));
    return (seenInPlan === undefined ? mayBeNew : differsFrom(seenInPlan))
      ? { base, unread: "kept" }
      : { base };
  }
}
