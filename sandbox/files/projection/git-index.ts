// To git, a tracked file that is hidden looks deleted: `git diff` would print it, and `git commit -a` would drop
// it. So programs get an index in which such files are marked, as by `git update-index --assume-unchanged`.
// The format is in gitformat-index(5).
import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { pacer } from "../../base/pacer.ts";
import { StagedTree } from "../changes/staged-tree.ts";
import { unlessDenied } from "../disk/owner-access.ts";
import type { TreePath } from "../tree/paths.ts";
import { type FileNode, nodeAt, type Tree } from "../tree/tree.ts";

const INDEX = ".git/index";
/** A larger index is shown as it is. */
const LARGEST_BYTES = 64 * 2 ** 20;
const HEADER_BYTES = 12;
const SHA1_BYTES = 20;
/** An entry's flags follow ten 32-bit fields and the object's hash. */
const FLAGS_AT = 40 + SHA1_BYTES;
const ASSUME_VALID = 0x8000;
const EXTENDED = 0x4000;
const NAME_LENGTH = 0xfff;

/** Keeps a marked copy of the user's index in `file`. An index that the plan has staged was made from that copy. */
export class MarkedGitIndex {
  readonly #file: Buffer;
  #last: { stamp: string; marked: FileNode | undefined } | undefined;

  constructor(file: string) {
    this.#file = Buffer.from(file);
  }

  /** The same tree, with the marked copy in place of the user's index. */
  async putIn(tree: StagedTree): Promise<StagedTree> {
    const { workspace, root, hidden, changes, blobs } = tree;
    const marked = hidden.hasRules && (await this.#markedCopy(workspace));
    if (!marked) return tree;
    const withCopy: Tree = {
      root,
      hidden,
      ignoresCase: workspace.ignoresCase,
      node: (path) => (path === INDEX ? marked : workspace.node(path)),
      names: (folder) => workspace.names(folder),
    };
    return new StagedTree(withCopy, changes, blobs);
  }

  async #markedCopy(workspace: Tree): Promise<FileNode | undefined> {
    const node = unlessDenied(() => nodeAt(workspace, INDEX));
    if (node?.type !== "file" || node.size > LARGEST_BYTES) return undefined;
    if (node.stamp !== this.#last?.stamp) {
      const index = await readFile(node.source).catch(() => undefined);
      const marked =
        index && (await withHiddenFilesMarked(index, (path) => workspace.hidden.has(path, false)));
      if (marked) await writeFile(this.#file, marked);
      this.#last = { stamp: node.stamp, marked: marked && { ...node, source: this.#file } };
    }
    return this.#last.marked;
  }
}

/** A copy of `index` with its hidden files marked. Undefined if it has none, or is of a kind that is not known here. */
export async function withHiddenFilesMarked(
  index: Buffer,
  isHidden: (path: TreePath) => boolean,
): Promise<Buffer | undefined> {
  const body = Buffer.from(index.subarray(0, -SHA1_BYTES));
  if (body.length < HEADER_BYTES || body.toString("latin1", 0, 4) !== "DIRC") return undefined;
  const version = body.readUInt32BE(4);
  if (version < 2 || version > 4) return undefined;

  const pace = pacer();
  let hasMarked = false;
  let path = "";
  let entry = HEADER_BYTES;
  for (let left = body.readUInt32BE(8); left > 0; left--) {
    if (entry + FLAGS_AT + 2 > body.length) return undefined;
    const flags = body.readUInt16BE(entry + FLAGS_AT);
    let name = entry + FLAGS_AT + (flags & EXTENDED ? 4 : 2);
    // Version 4 gives a path as the number of bytes to drop from the last one, and the bytes to add.
    let dropped = version === 4 ? -1 : path.length;
    for (let hasMore = version === 4; hasMore; name++) {
      const byte = body[name] ?? 0;
      dropped = (dropped + 1) * 0x80 + (byte & 0x7f);
      hasMore = byte >= 0x80;
    }
    const end = body.indexOf(0, name);
    path = path.slice(0, path.length - dropped) + body.toString("latin1", name, end);
    // The length is wrong in a repository whose hashes are not SHA-1.
    if (end === -1 || Math.min(path.length, NAME_LENGTH) !== (flags & NAME_LENGTH)) return undefined;
    if (isHidden(path)) {
      body.writeUInt16BE(flags | ASSUME_VALID, entry + FLAGS_AT);
      hasMarked = true;
    }
    // Earlier versions pad each entry to a multiple of eight bytes.
    entry = version === 4 ? end + 1 : entry + ((end - entry + 8) & ~7);
    await pace();
  }
  return hasMarked ? Buffer.concat([body, createHash("sha1").update(body).digest()]) : undefined;
}
