// The tables that hold whole JSON values.
import type { Statement } from "better-sqlite3";
import { sha256 } from "../../base/ids.ts";
import type { ProfileDefinitions } from "../../policy/inheritance.ts";
import type { Committer } from "../engine/committer.ts";
import { RowCache } from "../engine/row-cache.ts";

/** Values that never change once stored. */
export class SnapshotTable {
  readonly #cache: RowCache<{ id: string; content: string }>;
  readonly #get: Statement<[string], { id: string; content: string }>;

  constructor(committer: Committer) {
    const insert = committer.db.prepare("INSERT OR IGNORE INTO snapshots VALUES (@id, @content)");
    this.#get = committer.db.prepare("SELECT * FROM snapshots WHERE id = ?");
    this.#cache = new RowCache(committer, (row) => insert.run(row));
  }

  keep(value: unknown, id: string = sha256(JSON.stringify(value)).slice(0, 24)): string {
    if (!this.#find(id)) this.#cache.put(id, { id, content: JSON.stringify(value) });
    return id;
  }

  get<Value>(id: string): Value {
    const row = this.#find(id);
    if (!row) throw new Error(`snapshot ${id} is missing from the store`);
    return JSON.parse(row.content) as Value;
  }

  #find(id: string): { content: string } | undefined {
    return this.#cache.get(id, () => this.#get.get(id));
  }
}

export class SettingTable {
  readonly #cache: RowCache<{ key: string; value: string }>;
  readonly #get: Statement<[string], { key: string; value: string }>;

  constructor(committer: Committer) {
    const put = committer.db.prepare("REPLACE INTO settings VALUES (@key, @value)");
    this.#get = committer.db.prepare("SELECT * FROM settings WHERE key = ?");
    this.#cache = new RowCache(committer, (row) => put.run(row));
  }

  get isPaused(): boolean {
    const key = "paused";
    return this.#cache.get(key, () => this.#get.get(key) ?? { key, value: "false" }).value === "true";
  }

  setPaused(paused: boolean): void {
    this.#cache.put("paused", { key: "paused", value: String(paused) });
  }
}

export type ProfileKind = keyof ProfileDefinitions;

export class ProfileTable {
  readonly #committer: Committer;
  readonly #put: Statement;
  readonly #remove: Statement;
  #definitions: ProfileDefinitions;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#put = db.prepare("REPLACE INTO profiles VALUES (?, ?, ?)");
    this.#remove = db.prepare("DELETE FROM profiles WHERE kind = ? AND name = ?");
    const select = db.prepare<[string], { name: string; definition: string }>(
      "SELECT * FROM profiles WHERE kind = ?",
    );
    const load = <Definition>(kind: ProfileKind): Map<string, Definition> =>
      new Map(select.all(kind).map(({ name, definition }) => [name, JSON.parse(definition) as Definition]));
    this.#definitions = { automation: load("automation"), safety: load("safety") };
  }

  get definitions(): ProfileDefinitions {
    return this.#definitions;
  }

  /** The definitions as they would be with this one put in or, without `definition`, taken out. */
  preview(kind: ProfileKind, name: string, definition?: object): ProfileDefinitions {
    const changed = new Map<string, object>(this.#definitions[kind]);
    if (definition) changed.set(name, definition);
    else changed.delete(name);
    return { ...this.#definitions, [kind]: changed };
  }

  set(kind: ProfileKind, name: string, definition?: object): void {
    if (definition) this.#committer.write(this.#put, kind, name, JSON.stringify(definition));
    else this.#committer.write(this.#remove, kind, name);
    const before = this.#definitions;
    this.#definitions = this.preview(kind, name, definition);
    this.#committer.onRollback(() => {
      this.#definitions = before;
    });
  }
}
