import type { Statement } from "better-sqlite3";
import type { Secret } from "../../../sandbox/net/keyring.ts";
import type { Committer } from "../engine/committer.ts";

export interface StoredSecret extends Secret {
  set_ms: number;
}

export class SecretTable {
  readonly #committer: Committer;
  readonly #all: Statement<[], Omit<StoredSecret, "hosts"> & { hosts: string }>;
  readonly #put: Statement;
  readonly #remove: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#all = db.prepare("SELECT * FROM secrets ORDER BY name");
    this.#put = db.prepare("REPLACE INTO secrets VALUES (@name, @value, @hosts, @set_ms)");
    this.#remove = db.prepare("DELETE FROM secrets WHERE name = ?");
  }

  all(): StoredSecret[] {
    return this.#all.all().map((row) => ({ ...row, hosts: JSON.parse(row.hosts) as string[] }));
  }

  put(secret: StoredSecret): void {
    this.#writeErasing(this.#put, { ...secret, hosts: JSON.stringify(secret.hosts) });
  }

  remove(name: string): void {
    this.#writeErasing(this.#remove, name);
  }

  /** SQLite leaves old rows in free space and in its write-ahead log, unless it is told otherwise. */
  #writeErasing(statement: Statement, params: unknown): void {
    const committer = this.#committer;
    this.#withPragma("secure_delete", 1, () => committer.write(statement, params));
    // The daemon must not wait for a reader. If there is one, later writes overwrite the log.
    committer.afterCommit(() =>
      this.#withPragma("busy_timeout", 0, () => committer.db.pragma("wal_checkpoint(TRUNCATE)")),
    );
  }

  #withPragma(name: string, value: number, work: () => void): void {
    const { db } = this.#committer;
    const before = db.pragma(name, { simple: true });
    db.pragma(`${name} = ${value}`);
    try {
      work();
    } finally {
      db.pragma(`${name} = ${before}`);
    }
  }
}
