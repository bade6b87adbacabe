import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { OpenedFolders } from "../../sandbox/files/apply/opened-folders.ts";
import { Blobs } from "../../sandbox/files/changes/blobs.ts";
import { removeFolder } from "../../sandbox/files/disk/disk.ts";
import type { Store } from "../store/store.ts";
import type { Stages } from "./stages.ts";

const DAY_MS = 86_400_000;

/** The file contents that are kept for an undo. All the transfers of a plan share one folder. */
export class UndoFolders {
  readonly #root: string;
  readonly #store: Store;
  readonly #stages: Stages;

  constructor(home: string, store: Store, stages: Stages) {
    this.#root = join(home, "undo");
    this.#store = store;
    this.#stages = stages;
  }

  blobs(plan: string): Blobs {
    return new Blobs(join(this.#root, plan));
  }

  openedFolders(plan: string): OpenedFolders {
    return new OpenedFolders(join(this.#root, plan, "opened-folders.json"));
  }

  /** Removes the steps of dropped transfers, and the plan's folder if it has no transfer left. The caller holds its lock. */
  async tidy(plan: string): Promise<void> {
    const store = this.#store;
    if (store.transfers.of(plan).length === 0) await removeFolder(join(this.#root, plan));
    await this.#dropUnusedSteps();
  }

  /** Forgets the applies of each ended plan whose newest is older than this, or which are all undone. */
  async expire(undo_days: number): Promise<void> {
    const store = this.#store;
    const isOver = (plan: string): boolean =>
      store.plans.get(plan).ended_ms !== null &&
      store.transfers
        .of(plan)
        .every(
          ({ state, applied_ms }) =>
            state === "undone" || (state === "applied" && Date.now() - applied_ms >= undo_days * DAY_MS),
        );
    for (const plan of store.transfers.plans()) {
      if (!isOver(plan)) continue;
      await this.#stages.lock.hold(plan, async () => {
        if (!isOver(plan)) return;
        await store.commit((tx) => {
          for (const { id } of tx.transfers.of(plan)) tx.transfers.drop(id);
        });
        await this.tidy(plan);
      });
    }
  }

  /** At start: removes whatever a crash kept from being removed. */
  async sweep(): Promise<void> {
    const kept = new Set(this.#store.transfers.plans());
    for (const plan of existsSync(this.#root) ? readdirSync(this.#root) : [])
      if (!kept.has(plan)) await removeFolder(join(this.#root, plan));
    await this.#dropUnusedSteps();
  }

  /** If the disk is full, they wait for the next time. */
  async #dropUnusedSteps(): Promise<void> {
    const store = this.#store;
    for (const id of store.transfers.dropped())
      while (await store.commit((tx) => tx.transfers.dropSomeSteps(id)).catch(() => false));
  }
}
