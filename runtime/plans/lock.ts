import { isWithin } from "../../sandbox/files/tree/paths.ts";
import type { Store } from "../store/store.ts";

interface Turn {
  plan: string;
  workspace: string | null;
  hasBegun: boolean;
  ended: Promise<void>;
}

/** Whether two workspaces have any file in common. */
export const overlap = (a: string | null, b: string | null): boolean =>
  a !== null && b !== null && (isWithin(a, b) || isWithin(b, a));

/** Lets one rollback, merge, apply or undo run at a time in each workspace. Nested workspaces count as one. */
export class PlanLock {
  readonly #store: Store;
  /** Those that hold the lock or wait for it. */
  readonly #turns = new Set<Turn>();
  readonly #listeners: (() => void)[] = [];

  constructor(store: Store) {
    this.#store = store;
  }

  /** No writing job of a locked plan starts. */
  holds(plan: string): boolean {
    for (const turn of this.#turns) if (turn.hasBegun && turn.plan === plan) return true;
    return false;
  }

  async hold<Result>(plan: string, work: () => Promise<Result>): Promise<Result> {
    const { workspace } = this.#store.plans.get(plan);
    const earlier = this.#endOf((other) => other.plan === plan || overlap(other.workspace, workspace));
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    const turn: Turn = { plan, workspace, hasBegun: false, ended };
    this.#turns.add(turn);
    try {
      await earlier;
      turn.hasBegun = true;
      return await work();
    } finally {
      this.#turns.delete(turn);
      end();
      for (const listener of this.#listeners) listener();
    }
  }

  onRelease(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Resolves when all the work that holds the lock, or waits for it, is done. */
  idle(): Promise<void> {
    return this.#endOf(() => true);
  }

  /** Waits for the plan's rollback, merge, apply or undo, if one is under way. */
  released(plan: string): Promise<void> {
    return this.#endOf((turn) => turn.hasBegun && turn.plan === plan);
  }

  async #endOf(test: (turn: Turn) => boolean): Promise<void> {
    await Promise.all([...this.#turns].filter(test).map(({ ended }) => ended));
  }
}
