import type { Statement } from "better-sqlite3";
import { ellipsized } from "../../base/ellipsized.ts";
import { SUBJECT_FIELDS } from "../../protocol/story.ts";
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
const SHOWN_FIELDS = [...SUBJECT_FIELDS, "exit_code"];
const CUT = "…";

/** A text or a list that is cut ends in an ellipsis. */
function shortened(value: unknown): unknown {
  if (typeof value === "string") return ellipsized(value, KEPT_CHARS);
  if (!Array.isArray(value)) return typeof value === "object" ? undefined : value;
  const first = value.slice(0, KEPT_FIELDS).map((it) => (Array.isArray(it) ? undefined : shortened(it)));
  return value.length > KEPT_FIELDS ? [...first, CUT] : first;
}

/** The fields of an object that a list shows, and the first few others, with nothing that is nested. */
function abridged(json: string): string {
  const fields = json.startsWith("{") ? Object.entries(JSON.parse(json)) : [];
  const kept = fields.filter(([name], index) => index < KEPT_FIELDS || SHOWN_FIELDS.includes(name));
  if (kept.length < fields.length) kept.push([CUT, CUT]);
  return JSON.stringify(Object.fromEntries(kept.map(([name, value]) => [shortened(name), shortened(value)])));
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
