import type { Statement } from "better-sqlite3";
import type { Edit, StagedChange } from "../../../sandbox/files/changes/changes.ts";
import type { Committer } from "../engine/committer.ts";
import { insertInto } from "../engine/sql.ts";

export interface Checkpoint {
  plan: string;
  id: string;
  job: string;
  tool: string;
  revision: number;
  created_ms: number;
}

export class StageTable {
  readonly #committer: Committer;
  readonly #addEdits: Statement;
  readonly #edits: Statement<[string], { revision: number; edits: string }>;
  readonly #dropCheckpoint: Statement;
  readonly #addCheckpoint: Statement;
  readonly #checkpoints: Statement<[string], Checkpoint>;
  readonly #forget: Statement[];

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#addEdits = db.prepare("INSERT INTO stage_edits VALUES (?, ?, ?)");
    this.#edits = db.prepare("SELECT revision, edits FROM stage_edits WHERE plan = ? ORDER BY revision");
    this.#dropCheckpoint = db.prepare("DELETE FROM checkpoints WHERE plan = @plan AND id = @id");
    this.#addCheckpoint = insertInto(db, "checkpoints");
    this.#checkpoints = db.prepare("SELECT * FROM checkpoints WHERE plan = ? ORDER BY rowid");
    this.#forget = ["stage_edits", "checkpoints"].map((table) =>
      db.prepare(`DELETE FROM ${table} WHERE plan = ?`),
    );
  }

  addEdits(plan: string, revision: number, edits: Edit[]): void {
    this.#committer.write(this.#addEdits, plan, revision, JSON.stringify(edits));
  }

  /** Oldest first. */
  history(plan: string): { revision: number; edits: Edit[] }[] {
    return this.#edits.all(plan).map(({ revision, edits }) => ({
      revision,
      edits: (JSON.parse(edits) as [string, StagedChange | null][]).map(([path, change]) => [
        path,
        change ?? undefined,
      ]),
    }));
  }

  /** Replaces the checkpoint of the job's earlier attempt, if there is one. */
  putCheckpoint(checkpoint: Checkpoint): void {
    this.#committer.write(this.#dropCheckpoint, checkpoint);
    this.#committer.write(this.#addCheckpoint, checkpoint);
  }

  checkpoints(plan: string): Checkpoint[] {
    return this.#checkpoints.all(plan);
  }

  forget(plan: string): void {
    for (const statement of this.#forget) this.#committer.write(statement, plan);
  }
}
