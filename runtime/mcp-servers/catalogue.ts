import type { Tool as Definition } from "@modelcontextprotocol/client";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { isTooDeep } from "../base/validation.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Core } from "../open.ts";
import type { Pin } from "../store/tables/pins.ts";
import { gatedName, isSuspended, pinnable, toolOf } from "./definitions.ts";

/** One server's tools: as first seen or last accepted, and as offered now. */
export class Catalogue {
  /** Those that the server offers. */
  pins: Pin[] = [];
  readonly #core: Core;
  readonly #server: string;
  readonly #config: ServerConfig;

  constructor(core: Core, server: string, config: ServerConfig) {
    this.#core = core;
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

  /** Shows the registry what is on disk. */
  publish(): void {
    this.pins = this.#core.store.pins.of(this.#server).filter(({ offered }) => offered !== null);
    this.#core.tools.offer(
      this.#server,
      this.mismatch ? [] : this.pins.map((pin) => toolOf(this.#config, pin)),
    );
  }

  /** A tool that goes keeps its pin, so that it cannot come back changed as a new one. */
  async update(definitions: Definition[]): Promise<void> {
    const { store } = this.#core;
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
    await store.commit(() => {
      const known = new Map(store.pins.of(this.#server).map((pin) => [pin.name, pin]));
      for (const name of new Set([...known.keys(), ...offers.keys()])) {
        const before = known.get(name);
        const offered = offers.get(name) ?? null;
        if (before?.offered === offered) continue;
        const pin = { server: this.#server, name, accepted: before?.accepted ?? offered ?? "", offered };
        store.pins.put(pin);
        const context = { tool: gatedName(pin) };
        const reason = "Its description or schema has changed. To see how: toolward mcp list";
        if (isSuspended(pin))
          store.audit.append(
            "tool.suspended",
            {},
            { guard_name: "mcp.accept", result: "warning", reason, context },
          );
        else store.audit.append(offered === null ? "tool.removed" : "tool.loaded", {}, { context });
      }
      store.afterCommit(() => this.publish());
    });
  }

  /** Inside a commit. */
  accept(pin: Pin): void {
    const { store } = this.#core;
    store.pins.put({ ...pin, accepted: pin.offered ?? pin.accepted });
    store.audit.append(
      "tool.accepted",
      {},
      { context: { tool: gatedName(pin), definition: JSON.parse(pin.offered ?? "null") } },
    );
    store.afterCommit(() => this.publish());
  }
}
