import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type FolderModes, OWNER_ALL, setPermissions } from "../changes/rewrite.ts";
import { flush } from "../disk/disk.ts";
import { onDisk, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree } from "../tree/tree.ts";

/** A note of the read-only folders that a transfer has made writable, without which a crash would leave them so. */
export class OpenedFolders {
  readonly #file: string;

  constructor(file: string) {
    this.#file = file;
  }

  async note(folders: FolderModes): Promise<void> {
    await mkdir(dirname(this.#file), { recursive: true });
    await writeFile(`${this.#file}.new`, JSON.stringify([...folders]), { flush: true });
    await rename(`${this.#file}.new`, this.#file);
    await flush(dirname(this.#file));
  }

  /** Closes those that are still open. One whose mode the user has changed since is left as it is. */
  async close(tree: Tree): Promise<void> {
    if (!existsSync(this.#file)) return;
    const outermostFirst = JSON.parse(await readFile(this.#file, "utf8")) as [TreePath, number][];
    for (const [path, mode] of outermostFirst.reverse()) {
      const node = nodeAt(tree, path);
      if (node?.type === "directory" && node.mode === (mode | OWNER_ALL))
        setPermissions(onDisk(tree.root, path), mode);
    }
  }

  forget(): Promise<void> {
    return rm(this.#file, { force: true });
  }
}
