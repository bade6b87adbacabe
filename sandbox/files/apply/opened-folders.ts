import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type FolderModes, OWNER_ALL, setPermissions } from "../changes/rewrite.ts";
import { flush } from "../disk/disk.ts";
import { onDisk, type TreePath } from "../tree/paths.ts";
import { nodeAt, type Tree } from "../tree/tree.ts";

/**
 * A record on disk of the read-only folders that a transfer has
 * made writable, so that a crash cannot leave them so.
 */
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

  /** Gives the recorded folders their old modes back, except where the user has changed the mode since. */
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
