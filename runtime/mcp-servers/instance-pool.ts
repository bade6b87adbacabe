import { firstToEvict, keepLastEighth } from "../../sandbox/base/fair-slots.ts";
import { LIMITS } from "../base/limits.ts";
import { Instance, type InstanceParts, type InstanceSetup } from "./instance.ts";

/** The running instances of all servers. It bounds their number, and keeps one session from taking them all. */
export class InstancePool {
  readonly #parts: InstanceParts;
  /** Also holds those that are retired and still finishing. */
  readonly #instances = new Set<Instance>();

  constructor(parts: InstanceParts) {
    this.#parts = parts;
  }

  start(setup: InstanceSetup): Instance {
    const instance = new Instance(this.#parts, setup);
    this.#instances.add(instance);
    void instance.closed.then(() => this.#instances.delete(instance));
    return instance;
  }

  where(test: (instance: Instance) => boolean): Instance[] {
    return [...this.#instances].filter(test);
  }

  /** Whether one more may start, if need be in the place of an idle one. */
  makeRoom(): boolean {
    const live = this.where(({ isRetired }) => !isRetired);
    if (live.length < LIMITS.mcp_processes) return true;
    const evicted = firstToEvict(live, ({ session, plan, isBusy, lastUsed_ms }) => ({
      owner: session,
      isIdle: plan !== undefined && !isBusy,
      lastUsed_ms,
    }));
    return evicted?.retire() !== undefined;
  }

  /** Whether the session may put one more server to work. Idle ones do not count, since they can be stopped. */
  hasRoomFor(session: string): boolean {
    const busy = this.where(({ isBusy, isRetired }) => isBusy && !isRetired);
    const own = busy.filter((instance) => instance.session === session);
    return keepLastEighth(own.length, busy.length, LIMITS.mcp_processes);
  }

  async retireWhere(test: (instance: Instance) => boolean): Promise<void> {
    await Promise.all(this.where(test).map((instance) => instance.retire()));
  }
}
