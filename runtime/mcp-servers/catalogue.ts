import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../base/limits.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Store, Transaction } from "../store/store.ts";
import type { Pin } from "../store/tables/pins.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { folderOf, gatedName, isSuspended, toolOf } from "./definitions.ts";
import { isChosen, type Listing, mismatchOf } from "./listing.ts";
import { projectFolderOf } from "./project.ts";
import { standInFor } from "./stand-in.ts";

/** One server's tools: as first seen or last accepted, and as offered now. */
export class Catalogue {
  /** Those that the server offers and the config lets through. */
  pins: Pin[] = [];
  readonly #store: Store;
  readonly #tools: ToolRegistry;
  readonly #server: string;
  readonly #config: ServerConfig;
  /** By name, all that the server offers. */
  #offers = new Map<string, string | null>();
  #faulty: Listing["left_out"] = [];
  #loginNeed: string | undefined;
  #isWithdrawn = false;

  constructor(store: Store, tools: ToolRegistry, server: string, config: ServerConfig) {
    this.#store = store;
    this.#tools = tools;
    this.#server = server;
    this.#config = config;
  }

  get mismatch(): string | undefined {
    return mismatchOf(this.#config, [...this.#offers.keys(), ...this.#faulty.map(({ tool }) => tool)]);
  }

  /** The server's tools that agents do not get, though the config lets them through. */
  get left_out(): Listing["left_out"] {
    const clashing = this.#tools.broken.filter(({ folder }) => folder === folderOf(this.#server));
    return [
      ...this.#faulty.filter(({ tool }) => isChosen(this.#config, tool)),
      ...clashing.map(({ name }) => ({ tool: name, reason: "another tool has that name" })),
    ].slice(0, LIMITS.faults);
  }

  /** Gives the registry the server's tools as they are stored. */
  publish(): void {
    if (this.#isWithdrawn) return;
    const project = projectFolderOf(this.#config);
    const offered = this.#store.pins.of(this.#server).filter(({ offered }) => offered !== null);
    this.#offers = new Map(offered.map(({ name, offered }) => [name, offered]));
    this.pins = offered.filter(({ name }) => isChosen(this.#config, name));
    const tools = this.mismatch ? [] : this.pins.map((pin) => toolOf(this.#config, project, pin));
    const need = offered.length === 0 ? this.#loginNeed : undefined;
    this.#tools.offer(this.#server, need ? [standInFor(this.#server, this.#config, project, need)] : tools);
  }

  /** While a server that has never listed a tool needs a login, agents see one tool that says so. */
  standIn(loginNeed: string | undefined): void {
    if (loginNeed === this.#loginNeed) return;
    this.#loginNeed = loginNeed;
    this.publish();
  }

  /** For good: a server that takes this one's name has a catalogue of its own. */
  withdraw(): void {
    if (!this.#isWithdrawn) this.#tools.offer(this.#server, []);
    this.#isWithdrawn = true;
  }

  /** Whether it has just these tools. */
  matches({ offers }: Listing): boolean {
    return isDeepStrictEqual(offers, this.#offers);
  }

  /** A tool that the server withdraws stays stored, so that it cannot come back changed and pass for a new one. */
  async update(listing: Listing): Promise<void> {
    const { offers, left_out } = listing;
    if (this.matches(listing) && isDeepStrictEqual(left_out, this.#faulty)) return;
    this.#faulty = left_out;
    await this.#store.commit((tx) => {
      if (this.#isWithdrawn) return;
      const known = new Map(tx.pins.of(this.#server).map((pin) => [pin.name, pin]));
      for (const name of new Set([...known.keys(), ...offers.keys()])) {
        const before = known.get(name);
        const offered = offers.get(name) ?? null;
        if (before?.offered === offered) continue;
        const pin = { server: this.#server, name, accepted: before?.accepted ?? offered ?? "", offered };
        tx.pins.put(pin);
        if (!isChosen(this.#config, name)) continue;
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
