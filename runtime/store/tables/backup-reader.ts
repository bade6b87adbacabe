import { rmSync } from "node:fs";
import Database from "better-sqlite3";
import { GENESIS, type Head } from "../audit/chain.ts";
import { type Db, openForReading } from "../engine/database.ts";

export interface BlobName {
  kind: "stages" | "undo";
  plan: string;
  hash: string;
}

/** The database as it was at one moment. It is only a reader, so a running daemon never waits for it. */
export class BackupReader implements Disposable {
  readonly head: Head;
  readonly #db: Db;

  constructor(file: string) {
    this.#db = openForReading(file).exec("BEGIN");
    this.head = this.#db.prepare<[], Head>("SELECT seq, hash FROM events ORDER BY seq DESC").get() ?? GENESIS;
  }

  /** The workspaces that an agent can still read. */
  get workspaces(): string[] {
    const sql = "SELECT DISTINCT workspace FROM sessions WHERE state = 'active' AND workspace IS NOT NULL";
    return this.#db.prepare<[], string>(sql).pluck().all();
  }

  /** Whether an apply or undo has begun and not ended. */
  get isMidTransfer(): boolean {
    return this.#db.prepare("SELECT 1 FROM transfers WHERE state != 'applied'").get() !== undefined;
  }

  /** The file contents that the records name, but for the records in `known`. The newest come first, as they are soonest deleted. */
  *blobs(known: Set<string>): Generator<{ record: string; names: BlobName[] }> {
    const records = this.#db.prepare<
      [],
      { kind: BlobName["kind"]; plan: string; version: number; row: number }
    >(`
      SELECT 'stages' AS kind, plan, revision AS version, rowid AS row FROM stage_edits
      UNION ALL SELECT 'undo', plan, applied_ms, rowid FROM transfers ORDER BY kind, row DESC`);
    const hashesIn = (table: string, column: string) =>
      this.#db
        .prepare<[number], string>(
          `SELECT DISTINCT atom FROM ${table}, json_tree(${column}) WHERE ${table}.rowid = ? AND key = 'hash'`,
        )
        .pluck();
    const hashes = { stages: hashesIn("stage_edits", "edits"), undo: hashesIn("transfers", "steps") };
    for (const { kind, plan, version, row } of records.all()) {
      const record = `${kind} ${plan} ${version}`;
      if (!known.has(record))
        yield { record, names: hashes[kind].all(row).map((hash) => ({ kind, plan, hash })) };
    }
  }

  /** Copies the database without its free pages, which still hold pruned data. This closes the reader. */
  async writeTo(file: string): Promise<void> {
    // VACUUM cannot run in a transaction, so it is given a copy.
    const pages = `${file}.pages`;
    await this.#db.backup(pages, { progress: () => Infinity });
    this.#db.close();
    const copy = new Database(pages);
    try {
      copy.prepare("VACUUM INTO ?").run(file);
    } finally {
      copy.close();
      rmSync(pages);
    }
  }

  [Symbol.dispose](): void {
    this.#db.close();
  }
}
