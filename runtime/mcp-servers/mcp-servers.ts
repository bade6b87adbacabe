import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Executor } from "../../sandbox/contract/executor.ts";
import type { Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import { LIMITS } from "../base/limits.ts";
import type { Broker } from "../broker/broker.ts";
import type { Config } from "../config/config.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import { GatedServer, type GatedServerParts } from "./gated-server.ts";

const SWEEP_MS = 250;

/** The MCP servers of the config, and the executor of their tools. */
export class McpServers implements Executor<Broker> {
  servers: GatedServer[] = [];
  readonly #parts: GatedServerParts;
  /** For each server that has yet to list its tools for the first time. */
  readonly #discoveries = new Map<string, Promise<unknown>>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(parts: GatedServerParts) {
    this.#parts = parts;
  }

  /** Starts the servers that are new and closes those that are gone. One whose settings differ is replaced, and the rest go on. */
  configure(configs: Config["mcp_servers"]): void {
    const kept = this.servers.filter(({ name, config }) => isDeepStrictEqual(config, configs[name]));
    for (const server of this.servers.filter((it) => !kept.includes(it))) {
      this.#discoveries.delete(server.name);
      void server.close();
    }
    this.servers = Object.entries(configs).map(
      ([name, config]) => kept.find((it) => it.name === name) ?? this.#add(name, config),
    );
  }

  /** Offers the tools that are known from the last run at once, because recovered jobs need them. Then asks the server. */
  #add(name: string, config: ServerConfig): GatedServer {
    const server = new GatedServer(this.#parts, name, config);
    server.catalogue.publish();
    const timeout = sleep(LIMITS.mcp_discovery_ms, undefined, { ref: false });
    const discovery: Promise<unknown> = Promise.race([server.discover(), timeout]).then(
      () => this.#discoveries.get(name) === discovery && this.#discoveries.delete(name),
    );
    this.#discoveries.set(name, discovery);
    this.#sweeper ??= setInterval(() => {
      for (const each of this.servers) each.sweep();
    }, SWEEP_MS);
    return server;
  }

  /** Pending until the tool's server, or else every server, has first been asked for its tools. Then undefined. */
  discovered(tool?: string): Promise<unknown> | undefined {
    if (this.#discoveries.size === 0) return undefined;
    return tool === undefined
      ? Promise.all(this.#discoveries.values())
      : this.#discoveries.get(tool.split(".")[0] ?? "");
  }

  async run(permit: Permit, broker: Broker): Promise<Outcome> {
    const { tool } = permit.terms;
    const server = this.servers.find(({ name }) => tool.runtime === "mcp" && name === tool.server);
    if (server) return server.run(permit, broker);
    const message = `${tool.name} was not called: its server has been removed from the config.`;
    return { failure: { code: "tool_error", message }, usd: 0 };
  }

  release(plan: string): Promise<void> {
    return this.#parts.pool.retireWhere((instance) => instance.plan === plan);
  }

  status(): McpServerView[] {
    return this.servers.map((server) => server.status());
  }

  close(): Promise<void> {
    clearInterval(this.#sweeper);
    return this.#parts.pool.retireWhere(() => true);
  }
}
