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

interface RevisionPart {
  plan: string;
  revision: number;
  part: number;
  job?: string | undefined;
}

export class StageTable {
  readonly #committer: Committer;
  readonly #addPart: Statement;
  readonly #dropFrom: Statement;
  readonly #nextPart: Statement<[object], RevisionPart & { edits: string }>;
  readonly #revisionOf: Statement<[string, string], number>;
  readonly #largePlans: Statement<[], string>;
  readonly #dropCheckpoint: Statement;
  readonly #addCheckpoint: Statement;
  readonly #checkpoints: Statement<[string], Checkpoint>;
  readonly #lastCheckpoints: Statement<[string, number], Checkpoint>;
  readonly #checkpointRevision: Statement<[string, string], number>;
  readonly #forget: Statement[];

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#addPart = insertInto(db, "stage_edits");
    this.#dropFrom = db.prepare("DELETE FROM stage_edits WHERE plan = ? AND revision >= ?");
    this.#nextPart = db.prepare(`
      SELECT revision, part, edits FROM stage_edits
      WHERE plan = @plan AND (revision, part) > (@revision, @part) AND revision <= @last
      ORDER BY revision, part LIMIT 1`);
    this.#revisionOf = db
      .prepare<[string, string], number>("SELECT revision FROM stage_edits WHERE plan = ? AND job = ?")
      .pluck();
    this.#largePlans = db.prepare<[], string>("SELECT DISTINCT plan FROM stage_edits WHERE part = 1").pluck();
    this.#dropCheckpoint = db.prepare("DELETE FROM checkpoints WHERE plan = @plan AND id = @id");
    this.#addCheckpoint = insertInto(db, "checkpoints");
    this.#checkpoints = db.prepare("SELECT * FROM checkpoints WHERE plan = ? ORDER BY rowid");
    this.#lastCheckpoints = db.prepare(
      "SELECT * FROM checkpoints WHERE plan = ? AND tool NOT IN ('wrap.timer', 'wrap.recovery') ORDER BY rowid DESC LIMIT ?",
    );
    this.#checkpointRevision = db
      .prepare<[string, string], number>("SELECT revision FROM checkpoints WHERE plan = ? AND id = ?")
      .pluck();
    this.#forget = ["stage_edits", "checkpoints"].map((table) =>
      db.prepare(`DELETE FROM ${table} WHERE plan = ?`),
    );
  }

  addPart({ job, ...part }: RevisionPart, edits: Edit[]): void {
    this.#committer.write(this.#addPart, { ...part, job: job ?? null, edits: JSON.stringify(edits) });
  }

  /** Drops the parts that were written ahead for a revision that never came. */
  dropFrom(plan: string, revision: number): void {
    this.#committer.write(this.#dropFrom, plan, revision);
  }

  /** The edits of these revisions, oldest first. They are read part by part, so the caller may pause between them. */
  *edits(plan: string, first: number, last: number): Generator<Edit> {
    let row = this.#nextPart.get({ plan, revision: first, part: -1, last });
    for (; row; row = this.#nextPart.get({ plan, revision: row.revision, part: row.part, last }))
      for (const [path, change] of JSON.parse(row.edits) as [string, StagedChange | null][])
        yield [path, change ?? undefined];
  }

  revisionOf(plan: string, job: string): number | undefined {
    return this.#revisionOf.get(plan, job);
  }

  /** The plans that have a revision of several parts. */
  largePlans(): string[] {
    return this.#largePlans.all();
  }

  /** Replaces the checkpoint of the job's earlier attempt, if there is one. */
  putCheckpoint(checkpoint: Checkpoint): void {
    this.#committer.write(this.#dropCheckpoint, checkpoint);
    this.#committer.write(this.#addCheckpoint, checkpoint);
  }

  checkpoints(plan: string): Checkpoint[] {
    return this.#checkpoints.all(plan);
  }

  /** Newest first, without those that are taken of a wrapped program as it runs. */
  lastCheckpoints(plan: string, limit: number): Checkpoint[] {
    return this.#lastCheckpoints.all(plan, limit);
  }

  revisionOfCheckpoint(plan: string, id: string): number | undefined {
    return this.#checkpointRevision.get(plan, id);
  }

  forget(plan: string): void {
    for (const statement of this.#forget) this.#committer.write(statement, plan);
  }
}
