import { firstToEvict } from "../base/fair-slots.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { Executor } from "../contract/executor.ts";
import type { AttemptServices, Outcome } from "../contract/outcome.ts";
import type { Permit } from "../contract/permit.ts";
import { Activation, type ActivationEvents } from "./activation.ts";
import { HostPool, type HostStatus } from "./pool.ts";

export interface SandboxOptions {
  max_hosts: number;
  idle_activation_ms: number;
  /** Called as each activation begins. */
  observe(permit: Permit): ActivationEvents;
}

const SWEEP_MS = 1000;

/** The executor of isolate and worker tools. It keeps one activation for each plan and tool. */
export class Sandbox implements Executor {
  readonly #options: SandboxOptions;
  readonly #hosts: HostPool;
  readonly #current = new Map<string, Activation>();
  /** Includes retired activations that are still finishing. */
  readonly #all = new Set<Activation>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#hosts = new HostPool(options.max_hosts);
  }

  async run(permit: Permit, services: AttemptServices): Promise<Outcome> {
    while (!permit.revoked) {
      const activation = this.activate(permit);
      if (!activation.pendingAborts) return activation.run(permit, services);
      await activation.pendingAborts;
    }
    return { failure: permit.revoked, usd: 0 };
  }

  /** The activation that may serve the permit. Run the permit at once: after an `await`, the activation may be retired. */
  activate(permit: Permit): Activation {
    const { plan, session, tool } = permit.terms;
    const key = `${plan} ${tool.name}`;
    const current = this.#current.get(key);
    if (current && current.tool.version !== tool.version) void current.retire("the tool was changed");
    if (current && !current.isRetired) return current;

    if (this.#current.size >= SANDBOX_LIMITS.activations) this.#makeRoom();
    const activation = new Activation(permit, this.#hosts.hostFor(session), this.#options.observe(permit));
    this.#current.set(key, activation);
    this.#all.add(activation);
    void activation.closed.then(() => {
      this.#all.delete(activation);
      if (this.#current.get(key) === activation) this.#current.delete(key);
    });
    return activation;
  }

  async release(plan: string | undefined, reason: string): Promise<void> {
    const activations = [...this.#all].filter((activation) => plan === undefined || activation.plan === plan);
    await Promise.all(activations.map((activation) => activation.retire(reason)));
  }

  status(): HostStatus[] {
    return this.#hosts.status();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await this.release(undefined, "the daemon is stopping");
    await this.#hosts.close();
  }

  #idle(): Activation[] {
    return [...this.#current.values()].filter((activation) => !activation.isBusy && !activation.isRetired);
  }

  #makeRoom(): void {
    const live = [...this.#current.values()].filter(({ isRetired }) => !isRetired);
    const evicted = firstToEvict(live, ({ session, isBusy, lastUsedMs }) => ({
      owner: session,
      isIdle: !isBusy,
      lastUsed_ms: lastUsedMs,
    }));
    void evicted?.retire("its place was needed");
  }

  #sweep(): void {
    for (const activation of this.#idle()) {
      if (Date.now() - activation.lastUsedMs > this.#options.idle_activation_ms)
        void activation.retire("idle");
    }
    this.#hosts.sweep();
  }
}
