import type { BaseVersions } from "../../sandbox/files/changes/bases.ts";
import type { SeenCopies, SeenFile, SeenFiles } from "../../sandbox/files/changes/seen-files.ts";
import type { StagedTree } from "../../sandbox/files/changes/staged-tree.ts";
import type { TreePath } from "../../sandbox/files/tree/paths.ts";
import { readFile } from "../../sandbox/files/tree/read.ts";
import { type Resolved, resolvePath } from "../../sandbox/files/tree/resolve.ts";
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

/** The reads of a job that cannot write, which are taken to be the agent's own. */
export class AgentReads {
  /** The versions that the agent had not read before. */
  readonly versions = new Map<TreePath, SeenFile>();
  readonly #tree: StagedTree;
  readonly #copies: SeenCopies;
  readonly #seen: SeenFiles;

  constructor(tree: StagedTree, copies: SeenCopies, seen: SeenFiles) {
    this.#tree = tree;
    this.#copies = copies;
    this.#seen = seen;
  }

  /** Resolves a path. If nothing is there, the agent is about to learn that. */
  look(given: string): Resolved {
    const found = resolvePath(this.#tree, given);
    const isNews = !found.node && !this.#tree.changes.get(found.path) && this.#last(found.path) !== null;
    if (isNews) this.versions.set(found.path, null);
    return found;
  }

  async read(given: string, { offset = 0, length = Infinity }: ByteRange): Promise<Buffer> {
    const { path, node } = this.look(given);
    const last = this.#last(path);
    const change = this.#tree.changes.get(path);
    // One who reads on from the middle of a newer version still has the older one in mind.
    if (node?.type === "file" && (offset === 0 || last === undefined)) {
      if (change) {
        if (change.unread === "kept" && change.base?.type === "file")
          this.versions.set(path, { file: change.base });
      } else if (last?.stamp !== node.stamp) {
        if (node.size > LIMITS.file_read_bytes) this.versions.set(path, { stamp: node.stamp });
        else {
          const whole = await readFile(this.#tree, given);
          this.versions.set(path, await this.#copies.keep(node, whole));
          return whole.subarray(offset, offset + length);
        }
      }
    }
    return readFile(this.#tree, given, offset, length);
  }

  #last(path: TreePath): SeenFile | undefined {
    return this.versions.has(path) ? this.versions.get(path) : this.#seen.inPlan(path);
  }
}
