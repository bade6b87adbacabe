import { setTimeout as sleep } from "node:timers/promises";
import { firstToEvict, keepLastEighth } from "../../sandbox/base/fair-slots.ts";
import type { Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import { LIMITS } from "../base/limits.ts";
import type { Broker } from "../broker/broker.ts";
import type { Core } from "../open.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import { UpstreamServer } from "./gated-server.ts";
import type { Instance } from "./instance.ts";

const SWEEP_MS = 250;

/** The MCP servers of the config. */
export class Upstreams {
  readonly servers: UpstreamServer[];
  readonly #core: Core;
  readonly #discoveries = new Map<string, Promise<unknown>>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(core: Core) {
    this.#core = core;
    this.servers = Object.entries(core.config.mcp_servers).map(
      ([name, config]) => new UpstreamServer(core, name, config),
    );
  }

  /** The tools that are known from last time can be judged at once, as recovered jobs need. */
  start(): void {
    if (this.servers.length === 0) return;
    for (const server of this.servers) server.catalogue.publish();
    const patience = sleep(LIMITS.mcp_discovery_ms, undefined, { ref: false });
    for (const server of this.servers) {
      this.#discoveries.set(
        server.name,
        Promise.race([server.discover(), patience]).then(() => this.#discoveries.delete(server.name)),
      );
    }
    this.#sweeper = setInterval(() => {
      for (const server of this.servers) server.sweep();
    }, SWEEP_MS);
  }

  /** Pending until the tool's server, or else every server, has first been asked for its tools. */
  discovered(tool?: string): Promise<unknown> | undefined {
    if (this.#discoveries.size === 0) return undefined;
    return tool === undefined
      ? Promise.all(this.#discoveries.values())
      : this.#discoveries.get(tool.split(".")[0] ?? "");
  }

  run(permit: Permit, broker: Broker): Promise<Outcome> {
    const { tool } = permit.terms;
    const server = this.servers.find(({ name }) => tool.runtime === "mcp" && name === tool.server);
    if (!server) throw new Error(`${tool.name} has no server`);
    return server.run(permit, broker);
  }

  /** Whether one more may start, if need be in the place of an idle one. */
  makeRoom(): boolean {
    const live = this.#instances().filter(({ isRetired }) => !isRetired);
    if (live.length < LIMITS.mcp_processes) return true;
    const evicted = firstToEvict(live, (instance) => ({
      owner: this.#sessionOf(instance),
      isIdle: instance.plan !== undefined && !instance.isBusy,
      lastUsed_ms: instance.lastUsed_ms,
    }));
    return evicted?.retire() !== undefined;
  }

  async release(plan: string): Promise<void> {
    await Promise.all(
      this.#instances()
        .filter((instance) => instance.plan === plan)
        .map((instance) => instance.retire()),
    );
  }

  status(): McpServerView[] {
    return this.servers.map((server) => server.status());
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all(this.#instances().map((instance) => instance.retire()));
  }

  /** Whether the session may put one more server to work. Idle ones do not count, since they make way. */
  hasShare(session: string): boolean {
    const busy = this.#instances().filter(({ isBusy, isRetired }) => isBusy && !isRetired);
    const own = busy.filter((instance) => this.#sessionOf(instance) === session);
    return keepLastEighth(own.length, busy.length, LIMITS.mcp_processes);
  }

  #sessionOf({ plan }: Instance): string | undefined {
    return plan && this.#core.store.plans.get(plan).session;
  }

  #instances(): Instance[] {
    return this.servers.flatMap(({ instances }) => [...instances]);
  }
}
