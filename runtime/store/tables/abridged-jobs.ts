import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";
import type { Job } from "./job.ts";

type Part = "input" | "output";

/** A job whose input and output may be short forms of the real ones. */
export type AbridgedJob = Pick<
  Job,
  | "id"
  | "tool"
  | "state"
  | "step"
  | "step_label"
  | "parent"
  | "writes"
  | "attempts"
  | "cost"
  | "created_ms"
  | "ended_ms"
  | "error"
  | Part
>;

/** JSON of up to this many characters is read as it is. */
const SMALL_CHARS = 16_384;
const KEPT_FIELDS = 20;
const KEPT_CHARS = 600;

function shortened(value: unknown): unknown {
  if (typeof value === "string") return value.slice(0, KEPT_CHARS);
  if (!Array.isArray(value)) return typeof value === "object" ? undefined : value;
  return value.slice(0, KEPT_FIELDS).filter((it) => typeof it === "string" && it.length <= KEPT_CHARS);
}

/** The first fields of an object, with the start of each text and nothing that is nested. */
function abridged(json: string): string {
  const fields = json.startsWith("{") ? Object.entries(JSON.parse(json)).slice(0, KEPT_FIELDS) : [];
  return JSON.stringify(
    Object.fromEntries(fields.map(([name, value]) => [name.slice(0, KEPT_CHARS), shortened(value)])),
  );
}

export class AbridgedJobs {
  readonly #committer: Committer;
  readonly #insert: Statement;
  readonly #bySeq: Statement<[number], AbridgedJob>;

  constructor(committer: Committer) {
    const { db } = committer;
    const shortest = (part: Part): string =>
      `ifnull((SELECT json FROM abridged_jobs WHERE seq = jobs.rowid AND part = '${part}'), ${part}) AS ${part}`;
    this.#committer = committer;
    this.#insert = db.prepare("REPLACE INTO abridged_jobs VALUES (?, ?, ?)");
    this.#bySeq = db.prepare(`
      SELECT id, tool, state, step, step_label, parent, writes, attempts, cost, created_ms, ended_ms, error,
        ${shortest("input")}, ${shortest("output")}
      FROM jobs WHERE rowid = ?`);
  }

  addIfLarge(seq: number, part: Part, json: string | null): void {
    if (json === null || json.length <= SMALL_CHARS) return;
    // Of an output only the exit code is listed, and most have none.
    const isOfUse = part === "input" || json.includes('"exit_code"');
    this.#committer.write(this.#insert, seq, part, isOfUse ? abridged(json) : "{}");
  }

  find(seq: number): AbridgedJob | undefined {
    return this.#bySeq.get(seq);
  }
}
