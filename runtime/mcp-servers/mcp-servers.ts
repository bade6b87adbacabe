import { setTimeout as sleep } from "node:timers/promises";
import type { Executor } from "../../sandbox/contract/executor.ts";
import type { Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import { LIMITS } from "../base/limits.ts";
import type { Broker } from "../broker/broker.ts";
import type { Config } from "../config/config.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import { GatedServer, type GatedServerParts } from "./gated-server.ts";
import type { InstancePool } from "./instance-pool.ts";

const SWEEP_MS = 250;

/** The MCP servers of the config, and the executor of their tools. */
export class McpServers implements Executor<Broker> {
  readonly servers: GatedServer[];
  readonly #pool: InstancePool;
  /** For each server that has yet to list its tools for the first time. */
  readonly #discoveries = new Map<string, Promise<unknown>>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(configs: Config["mcp_servers"], parts: GatedServerParts) {
    this.#pool = parts.pool;
    this.servers = Object.entries(configs).map(([name, config]) => new GatedServer(parts, name, config));
  }

  /** Offers the tools that are known from the last run at once, because recovered jobs need them. Then asks each server. */
  start(): void {
    if (this.servers.length === 0) return;
    for (const server of this.servers) server.catalogue.publish();
    const timeout = sleep(LIMITS.mcp_discovery_ms, undefined, { ref: false });
    for (const server of this.servers) {
      this.#discoveries.set(
        server.name,
        Promise.race([server.discover(), timeout]).then(() => this.#discoveries.delete(server.name)),
      );
    }
    this.#sweeper = setInterval(() => {
      for (const server of this.servers) server.sweep();
    }, SWEEP_MS);
  }

  /** Pending until the tool's server, or else every server, has first been asked for its tools. Then undefined. */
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

  release(plan: string): Promise<void> {
    return this.#pool.retireWhere((instance) => instance.plan === plan);
  }

  status(): McpServerView[] {
    return this.servers.map((server) => server.status());
  }

  close(): Promise<void> {
    clearInterval(this.#sweeper);
    return this.#pool.retireWhere(() => true);
  }
}
