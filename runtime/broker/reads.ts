import type { BaseVersions } from "../../sandbox/files/changes/bases.ts";
import { mayHoldUnreadChange, type PlanHistory } from "../../sandbox/files/changes/history.ts";
import type { SeenCopies, SeenFile, SeenVersion } from "../../sandbox/files/changes/seen-files.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { readFile } from "../../sandbox/files/tree/read.ts";
import { type Resolved, resolvePath } from "../../sandbox/files/tree/resolve.ts";
import type { FileNode } from "../../sandbox/files/tree/tree.ts";
import { LIMITS } from "../base/limits.ts";

export interface ByteRange {
  offset?: number | undefined;
  length?: number | undefined;
}

/** A writing job reads in order to edit. What it reads is not shown to the agent. */
export function readToEdit(
  tree: StagedTree,
  bases: BaseVersions,
  given: string,
  range: ByteRange,
): Promise<Buffer> {
  const { path, node } = resolvePath(tree, given);
  if (node?.type === "file") bases.noteRead(path, tree.changes.get(path) ? undefined : node.stamp);
  return readFile(tree, given, range.offset, range.length);
}

/**
 * For a built-in tool that only wants a file's encoding. Nothing is noted, since neither the agent nor the job's
 * write takes in what is read. Gives no bytes where there is no file that can be read.
 */
export async function peekAt(tree: StagedTree, given: string, range: ByteRange): Promise<Buffer> {
  if (resolvePath(tree, given).node?.type !== "file") return Buffer.alloc(0);
  return readFile(tree, given, range.offset, range.length).catch(() => Buffer.alloc(0));
}

/** A job's reads of a version that the agent had not read before, or not to its end. */
interface NewRead {
  version: SeenVersion;
  size: number;
  ranges: ByteRange[];
}

/** The reads of a job that cannot write, which are taken to be the agent's own. */
export class AgentReads {
  readonly #tree: StagedTree;
  readonly #copies: SeenCopies;
  readonly #history: PlanHistory;
  readonly #missing = new Set<TreePath>();
  readonly #reads = new Map<TreePath, NewRead>();

  constructor(tree: StagedTree, copies: SeenCopies, history: PlanHistory) {
    this.#tree = tree;
    this.#copies = copies;
    this.#history = history;
  }

  /** Resolves a path. If nothing is there, the agent is about to learn that. */
  look(given: string): Resolved {
    const found = resolvePath(this.#tree, given);
    const { path, node } = found;
    if (!node && !this.#tree.changes.get(path) && this.#history.seen.inPlan(path) !== null)
      this.#missing.add(path);
    return found;
  }

  async read(given: string, range: ByteRange): Promise<Buffer> {
    const { offset = 0, length = Infinity } = range;
    const { path, node } = this.look(given);
    const isNew = node?.type === "file" && this.#reads.get(path)?.version.stamp !== node.stamp;
    const whole = isNew ? await this.#noteVersion(given, path, node) : undefined;
    this.#reads.get(path)?.ranges.push(range);
    return whole?.subarray(offset, offset + length) ?? readFile(this.#tree, given, offset, length);
  }

  /** Of all that the job has read of a file, only this range reaches the agent. */
  narrow(given: string, range: ByteRange): void {
    const read = this.#reads.get(resolvePath(this.#tree, given).path);
    if (read) read.ranges = [range];
  }

  /** What the agent has learnt. A job that failed has shown it only which paths are missing. */
  learnt(hasSucceeded: boolean, read_ms: number): [TreePath, SeenFile][] {
    const learnt = new Map<TreePath, SeenFile>([...this.#missing].map((path) => [path, null]));
    for (const [path, read] of hasSucceeded ? this.#reads : []) {
      const seen = this.#seenAfter(path, read, read_ms);
      if (seen) learnt.set(path, seen);
    }
    return [...learnt];
  }

  /** Notes which version of the file this is. If it has read the whole file to hash it, it returns the bytes. */
  async #noteVersion(given: string, path: TreePath, node: FileNode): Promise<Buffer | undefined> {
    const { stamp, size } = node;
    const note = (version: SeenVersion): undefined =>
      void this.#reads.set(path, { version, size, ranges: [] });
    const last = this.#history.seen.inPlan(path);
    const staged = this.#tree.changes.get(path);
    this.#reads.delete(path);
    if (last?.stamp === stamp)
      return last.shown_bytes === undefined ? undefined : note({ stamp, file: last.file });
    // The markers of a merge show that the user has deleted the file.
    if (staged?.got_markers && staged.base === null) this.#missing.add(path);
    // An edit of the plan's has kept the user's change, so reading the staged file shows that too.
    if (staged)
      return staged.unread === "kept" && staged.base?.type === "file"
        ? note({ stamp, file: staged.base })
        : undefined;
    if (size > LIMITS.file_read_bytes) return note({ stamp });
    const whole = await readFile(this.#tree, given);
    note(await this.#copies.keep(node, whole));
    return whole;
  }

  /** A version that holds a change of the user's counts as read only once all of it has been shown. */
  #seenAfter(path: TreePath, { version, size, ranges }: NewRead, read_ms: number): SeenVersion | undefined {
    const last = this.#history.seen.inPlan(path);
    const current = { type: "file", hash: version.file?.hash, stamp: version.stamp };
    const isStaged = this.#tree.changes.get(path) !== undefined;
    const hasNews = (isStaged && last === undefined) || mayHoldUnreadChange(this.#history, path, current);
    if (!hasNews) return { ...version, read_ms: last?.read_ms };

    const spans = ranges.map(({ offset = 0, length = Infinity }) => ({
      start: offset,
      end: offset + length,
    }));
    let shown_bytes = (last?.stamp === version.stamp && last?.shown_bytes) || 0;
    for (const { start, end } of spans.sort((a, b) => a.start - b.start))
      if (start <= shown_bytes) shown_bytes = Math.max(shown_bytes, end);
    if (shown_bytes >= size) return { ...version, read_ms };
    // An agent that reads on from the middle of a newer version still has the older one in mind.
    const isFromMiddle = spans.every(({ start }) => start > shown_bytes);
    return isFromMiddle && last !== undefined ? undefined : { ...version, shown_bytes };
  }
}
