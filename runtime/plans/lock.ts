import pLimit from "p-limit";
import type { Store } from "../store/store.ts";

/** Lets one rollback, apply or undo run at a time. It is one lock for all plans, since two may share a workspace. */
export class PlanLock {
  readonly #oneAtATime = pLimit(1);
  readonly #listeners: (() => void)[] = [];
  #plan: string | undefined;

  constructor(_store: Store) {}

  /** No writing job of a locked plan starts. */
  holds(plan: string): boolean {
    return this.#plan === plan;
  }

  /** Without a plan, the work only keeps other holders of the lock out. */
  hold<Result>(plan: string | undefined, work: () => Promise<Result>): Promise<Result> {
    return this.#oneAtATime(async () => {
      this.#plan = plan;
      try {
        return await work();
      } finally {
        this.#plan = undefined;
        for (const listener of this.#listeners) listener();
      }
    });
  }

  onRelease(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Resolves when all the work that holds the lock, or waits for it, is done. */
  idle(): Promise<void> {
    return this.hold(undefined, async () => {});
  }

  /** Waits for the plan's rollback, apply or undo, if one is under way. */
  async released(plan: string): Promise<void> {
    if (this.holds(plan)) await this.idle();
  }
}
