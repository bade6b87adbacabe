import type { Tool as Definition } from "@modelcontextprotocol/client";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { isTooDeep } from "../base/validation.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Pin } from "../store/tables/pins.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { gatedName, isSuspended, pinnable, toolOf } from "./definitions.ts";
import { projectFolderOf } from "./project.ts";

/** One server's tools: as first seen or last accepted, and as offered now. */
export class Catalogue {
  /** Those that the server offers. */
  pins: Pin[] = [];
  readonly #store: Store;
  readonly #tools: ToolRegistry;
  readonly #server: string;
  readonly #config: ServerConfig;
  #isWithdrawn = false;

  constructor(store: Store, tools: ToolRegistry, server: string, config: ServerConfig) {
    this.#store = store;
    this.#tools = tools;
    this.#server = server;
    this.#config = config;
  }

  /** A misspelt name in the config would leave a tool without its price, or its warning. */
  get mismatch(): string | undefined {
    const names = this.pins.map(({ name }) => name);
    const stray = Object.keys(this.#config.tools).find((name) => !names.includes(name));
    return stray && names.length > 0
      ? `the config sets tools.${stray}, which the server does not have.${didYouMean(stray, names)}`
      : undefined;
  }

  /** Gives the registry the server's tools as they are stored. */
  publish(): void {
    if (this.#isWithdrawn) return;
    const project = projectFolderOf(this.#config);
    this.pins = this.#store.pins.of(this.#server).filter(({ offered }) => offered !== null);
    this.#tools.offer(
      this.#server,
      this.mismatch ? [] : this.pins.map((pin) => toolOf(this.#config, project, pin)),
    );
  }

  /** For good: a server that takes this one's name has a catalogue of its own. */
  withdraw(): void {
    if (!this.#isWithdrawn) this.#tools.offer(this.#server, []);
    this.#isWithdrawn = true;
  }

  /** A tool that the server withdraws stays stored, so that it cannot come back changed and pass for a new one. */
  async update(definitions: Definition[]): Promise<void> {
    if (definitions.length > LIMITS.tools || isTooDeep(definitions))
      throw new Error("its list of tools is too long or too deep");
    const offers = new Map(
      definitions.map((definition) => [definition.name.toWellFormed(), pinnable(definition)]),
    );
    if (
      offers.size === this.pins.length &&
      this.pins.every(({ name, offered }) => offers.get(name) === offered)
    )
      return;
    await this.#store.commit((tx) => {
      if (this.#isWithdrawn) return;
      const known = new Map(tx.pins.of(this.#server).map((pin) => [pin.name, pin]));
      for (const name of new Set([...known.keys(), ...offers.keys()])) {
        const before = known.get(name);
        const offered = offers.get(name) ?? null;
        if (before?.offered === offered) continue;
        const pin = { server: this.#server, name, accepted: before?.accepted ?? offered ?? "", offered };
        tx.pins.put(pin);
        const context = { tool: gatedName(pin) };
        const reason = "Its description or schema has changed. To see how: toolward mcp list";
        if (isSuspended(pin))
          tx.audit.append(
            "tool.suspended",
            {},
            { guard_name: "mcp.accept", result: "warning", reason, context },
          );
        else tx.audit.append(offered === null ? "tool.removed" : "tool.loaded", {}, { context });
      }
      tx.afterCommit(() => this.publish());
    });
  }

  accept(tx: Transaction, pin: Pin): void {
    tx.pins.put({ ...pin, accepted: pin.offered ?? pin.accepted });
    tx.audit.append(
      "tool.accepted",
      {},
      { context: { tool: gatedName(pin), definition: JSON.parse(pin.offered ?? "null") } },
    );
    tx.afterCommit(() => this.publish());
  }
}
