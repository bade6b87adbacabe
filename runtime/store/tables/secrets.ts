import type { Statement } from "better-sqlite3";
import type { Secret } from "../../../sandbox/net/keyring.ts";
import type { Committer } from "../engine/committer.ts";
import { writeErasing } from "../engine/write-erasing.ts";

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
    writeErasing(this.#committer, this.#put, { ...secret, hosts: JSON.stringify(secret.hosts) });
  }

  remove(name: string): void {
    writeErasing(this.#committer, this.#remove, name);
  }
}
