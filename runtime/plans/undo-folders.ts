import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { OpenedFolders } from "../../sandbox/files/apply/opened-folders.ts";
import { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";

/** The file contents that are kept of applied plans, for an undo. */
export class UndoFolders {
  readonly #root: string;

  constructor(home: string) {
    this.#root = join(home, "undo");
  }

  blobs(plan: string): Blobs {
    return new Blobs(join(this.#root, plan));
  }

  openedFolders(plan: string): OpenedFolders {
    return new OpenedFolders(join(this.#root, plan, "opened-folders.json"));
  }

  remove(plan: string): Promise<void> {
    return removeFolder(join(this.#root, plan));
  }

  /** At start: removes whatever a crash kept from being removed. */
  async removeAllBut(kept: Set<string>): Promise<void> {
    for (const plan of existsSync(this.#root) ? readdirSync(this.#root) : [])
      if (!kept.has(plan)) await this.remove(plan);
  }
}
