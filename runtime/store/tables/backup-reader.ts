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
    return (
      this.#db.prepare("SELECT 1 FROM transfers WHERE state NOT IN ('applied', 'undone')").get() !== undefined
    );
  }

  /** The file contents that the records name, but for the records in `known`. The newest come first, as they are soonest deleted. */
  *blobs(known: Set<string>): Generator<{ record: string; names: BlobName[] }> {
    const records = this.#db.prepare<
      [],
      { kind: BlobName["kind"]; plan: string; record: string; row: number }
    >(`
      SELECT 'stages' AS kind, plan, concat_ws(' ', plan, edits.revision, part) AS record, edits.rowid AS row
      FROM stage_edits AS edits JOIN plans ON plans.id = plan WHERE edits.revision <= plans.revision
      UNION ALL SELECT 'undo', plan, concat_ws(' ', transfer, part), steps.rowid
      FROM transfer_steps AS steps JOIN transfers ON transfers.id = transfer
      ORDER BY kind, row DESC`);
    // An uncopied file is still in the workspace, and in no blob.
    const hashesIn = (table: string, column: string) =>
      this.#db
        .prepare<[number], string>(
          `SELECT max(atom) FILTER (WHERE key = 'hash') AS hash FROM ${table}, json_tree(${column})
          WHERE ${table}.rowid = ? AND key IN ('hash', 'uncopied') GROUP BY path HAVING count(*) = 1`,
        )
        .pluck();
    const hashes = { stages: hashesIn("stage_edits", "edits"), undo: hashesIn("transfer_steps", "steps") };
    for (const { kind, plan, record, row } of records.all()) {
      if (!known.has(record))
        yield { record, names: [...new Set(hashes[kind].all(row))].map((hash) => ({ kind, plan, hash })) };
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
