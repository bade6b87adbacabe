import { hash as hashBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { TreePath } from "../tree/paths.ts";
import { type FileNode, nodeAt, type Tree } from "../tree/tree.ts";
import type { Blobs } from "./blobs.ts";
import type { StoredFile } from "./changes.ts";

/** What stands for the hash of a file that was not read. It changes whenever the file does. */
export const stampHashOf = ({ stamp }: Pick<FileNode, "stamp">): string => `stamp ${stamp}`;

/** A file's bytes. Undefined for a deleted file that was not copied, if the user has since changed it. */
export async function contentsOf(
  path: TreePath,
  file: StoredFile,
  { blobs, workspace }: { blobs: Blobs; workspace: Tree | undefined },
): Promise<Buffer | undefined> {
  if (!file.uncopied) return readFile(blobs.pathOf(file.hash));
  try {
    const node = workspace && nodeAt(workspace, path);
    if (node?.type !== "file" || node.size !== file.size) return undefined;
    const bytes = await readFile(node.source);
    const hash = file.uncopied === "by stamp" ? stampHashOf(node) : hashBytes("sha256", bytes);
    return hash === file.hash ? bytes : undefined;
  } catch {
    return undefined;
  }
}
