import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";

const JOBS_BETWEEN_CHECKPOINTS = 1000;

/** The `seq` of every job that may be open: those that were open at the last checkpoint, and all later ones. */
export const MAY_BE_OPEN = `
  SELECT value FROM job_census, json_each(open)
  UNION ALL SELECT seq FROM calls WHERE seq > (SELECT through FROM job_census)`;

/** Writes down now and then which jobs are open, for the next start. An index would do the same, but cost every call a write. */
export class OpenJobsCheckpoint {
  readonly #committer: Committer;
  readonly #update: Statement;
  readonly #openSeqs: () => number[];
  #newest = 0;
  #through = 0;
  #jobsUntilNext = 0;

  constructor(committer: Committer, openSeqs: () => number[]) {
    this.#committer = committer;
    this.#update = committer.db.prepare(
      "UPDATE job_census SET through = (SELECT ifnull(max(seq), 0) FROM calls), open = ?",
    );
    this.#openSeqs = openSeqs;
  }

  /** Also writes a checkpoint if the last one has missed this job, whose id was given out earlier. */
  noteNew(seq: number): void {
    this.#newest = Math.max(this.#newest, seq);
    if (seq > this.#through && this.#jobsUntilNext-- > 0) return;
    this.#committer.write(this.#update, JSON.stringify(this.#openSeqs()));
    this.#through = this.#newest;
    this.#jobsUntilNext = JOBS_BETWEEN_CHECKPOINTS;
  }
}
