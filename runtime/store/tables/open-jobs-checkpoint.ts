import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";

const JOBS_BETWEEN_COUNTS = 1000;

/** The `seq` of every job that may be open: those that were at the last census, and all that came later. */
export const MAY_BE_OPEN = `
  SELECT value FROM job_census, json_each(open)
  UNION ALL SELECT seq FROM calls WHERE seq > (SELECT through FROM job_census)`;

/** Notes now and then which jobs are open, so that a start finds them with no index that every call must write. */
export class JobCensus {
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

  /** A job whose id was given out before a census and which is saved after it needs another. */
  noteNew(seq: number): void {
    this.#newest = Math.max(this.#newest, seq);
    if (seq > this.#through && this.#jobsUntilNext-- > 0) return;
    this.#committer.write(this.#update, JSON.stringify(this.#openSeqs()));
    this.#through = this.#newest;
    this.#jobsUntilNext = JOBS_BETWEEN_COUNTS;
  }
}
