import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";

type LoginKind = "link" | "browser";

/** Only hashes are stored, so that a copy of the database cannot be used to log in. */
export class LoginTable {
  readonly #committer: Committer;
  readonly #add: Statement;
  readonly #find: Statement<[string, LoginKind, number]>;
  readonly #remove: Statement;
  readonly #removeDue: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#add = db.prepare("INSERT INTO logins VALUES (?, ?, ?)");
    this.#find = db.prepare("SELECT 1 FROM logins WHERE hash = ? AND kind = ? AND expires_ms > ?");
    this.#remove = db.prepare("DELETE FROM logins WHERE hash = ?");
    this.#removeDue = db.prepare("DELETE FROM logins WHERE expires_ms <= ?");
  }

  add(kind: LoginKind, hash: string, expires_ms: number): void {
    this.#committer.write(this.#removeDue, Date.now());
    this.#committer.write(this.#add, hash, kind, expires_ms);
  }

  isValid(kind: LoginKind, hash: string): boolean {
    return this.#find.get(hash, kind, Date.now()) !== undefined;
  }

  remove(hash: string): void {
    this.#committer.write(this.#remove, hash);
  }

  removeAll(): void {
    this.#committer.write(this.#removeDue, Number.MAX_SAFE_INTEGER);
  }
}
