// Shares a limited pool among owners, such as sessions. A slot in use cannot be taken back, so the rules keep
// room for owners that come later.

/** Whether an owner that holds `held` slots may take another, while `used` of the pool's `size` are taken. */
export type SharingRule = (held: number, used: number, size: number) => boolean;

const anyFreeSlot: SharingRule = (_held, used, size) => used < size;

/** The last eighth of the pool is kept for owners that hold nothing. */
export const keepLastEighth: SharingRule = (held, used, size) =>
  used < (held === 0 ? size : size - Math.floor(size / 8));

/** An owner gets up to half of what the others leave. It always gets its first slot, even from a full pool. */
export const halfOfTheRest: SharingRule = (held, used, size) => held === 0 || held < size - used;

interface Owner {
  held: number;
  /** Oldest first. Calling a waiter grants it a slot. */
  waiters: Set<() => void>;
}

/** A limit on what runs at once. A free slot goes to the waiting owner that holds the fewest. */
export class FairSlots {
  readonly #size: number;
  readonly #rule: SharingRule;
  /** The owners that hold or await a slot, with the most recently served one last. */
  readonly #owners = new Map<string, Owner>();
  #used = 0;

  constructor(size: number, rule: SharingRule = anyFreeSlot) {
    this.#size = size;
    this.#rule = rule;
  }

  /**
   * Waits for a slot, which is held until it is disposed of.
   * Rejects with the signal's reason as soon as it aborts.
   */
  async acquire(name: string, signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    const owner = this.#owners.get(name) ?? { held: 0, waiters: new Set() };
    this.#owners.set(name, owner);
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const giveUp = (): void => {
      if (owner.waiters.delete(resolve)) reject(signal.reason);
      this.#forgetIfIdle(name, owner);
    };
    signal.addEventListener("abort", giveUp);
    owner.waiters.add(resolve);
    this.#serveWaiters();
    await promise.finally(() => signal.removeEventListener("abort", giveUp));

    const slot = new DisposableStack();
    slot.defer(() => {
      owner.held--;
      this.#used--;
      this.#forgetIfIdle(name, owner);
      this.#serveWaiters();
    });
    return slot;
  }

  #serveWaiters(): void {
    for (;;) {
      const [next] = [...this.#owners]
        .filter(([, { held, waiters }]) => waiters.size > 0 && this.#rule(held, this.#used, this.#size))
        .sort(([, a], [, b]) => a.held - b.held);
      if (!next) return;
      const [name, owner] = next;
      const [grant] = owner.waiters;
      if (!grant) return;
      owner.waiters.delete(grant);
      owner.held++;
      this.#used++;
      this.#owners.delete(name);
      this.#owners.set(name, owner);
      grant();
    }
  }

  #forgetIfIdle(name: string, { held, waiters }: Owner): void {
    if (held === 0 && waiters.size === 0) this.#owners.delete(name);
  }
}

/** Picks the idle item to drop from a full pool: the least recently used one of the owner that has the most. */
export function firstToEvict<Item>(
  items: Item[],
  describe: (item: Item) => { owner: string | undefined; isIdle: boolean; lastUsed_ms: number },
): Item | undefined {
  const described = items.map((item) => ({ item, ...describe(item) }));
  const byOwner = Map.groupBy(described, ({ owner }) => owner);
  const countOf = (owner: string | undefined): number => byOwner.get(owner)?.length ?? 0;
  return described
    .filter(({ isIdle }) => isIdle)
    .sort((a, b) => countOf(b.owner) - countOf(a.owner) || a.lastUsed_ms - b.lastUsed_ms)[0]?.item;
}
