import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { FileEntry } from "../../contract/tool-api.ts";
import { FileError, shown, type TreePath } from "./paths.ts";
import { resolveExisting } from "./resolve.ts";
import type { Tree, TreeNode } from "./tree.ts";

export function entryOf(path: TreePath, node: TreeNode): FileEntry {
  return { path: shown(path), type: node.type, size: node.type === "file" ? node.size : 0 };
}

export function statFile(tree: Tree, given: string): FileEntry {
  const { path, node } = resolveExisting(tree, given);
  return entryOf(path, node);
}

export async function readFile(tree: Tree, given: string, offset = 0, length = Infinity): Promise<Buffer> {
  const { node } = resolveExisting(tree, given);
  const quoted = JSON.stringify(given);
  if (node.type === "directory") throw new FileError("EISDIR", `${quoted} is a folder`);
  if (node.type !== "file") throw new FileError("EINVAL", `${quoted} is not a regular file`);
  const size = Math.max(0, Math.min(length, node.size - offset));
  if (size > SANDBOX_LIMITS.file_read_bytes) {
    throw new FileError(
      "EFBIG",
      `${quoted} has ${node.size} bytes; one read takes ${SANDBOX_LIMITS.file_read_bytes}`,
    );
  }
  // The flags matter if the file was swapped for a link or a pipe since it was resolved.
  await using file = await open(
    node.source,
    constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK,
  );
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, offset);
  return buffer.subarray(0, bytesRead);
}
