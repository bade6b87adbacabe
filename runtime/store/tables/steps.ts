import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";

export interface StepCounts {
  calls: number;
  retries: number;
}

export class StepTable {
  readonly #committer: Committer;
  readonly #get: Statement<[string, string], StepCounts>;
  readonly #put: Statement;
  readonly #failedSteps: Statement<[string, string], string>;
  readonly #noteFailure: Statement;
  readonly #forgetCall: Statement;
  readonly #forgetAll: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#get = db.prepare("SELECT calls, retries FROM steps WHERE plan = ? AND step = ?");
    this.#put = db.prepare("REPLACE INTO steps VALUES (?, ?, ?, ?)");
    this.#failedSteps = db
      .prepare<[string, string], string>(
        "SELECT step FROM failed_calls WHERE plan = ? AND digest = ? ORDER BY rowid DESC",
      )
      .pluck();
    this.#noteFailure = db.prepare("REPLACE INTO failed_calls VALUES (?, ?, ?)");
    this.#forgetCall = db.prepare("DELETE FROM failed_calls WHERE plan = ? AND digest = ?");
    this.#forgetAll = db.prepare("DELETE FROM failed_calls WHERE plan = ?");
  }

  find(plan: string, step: string): StepCounts | undefined {
    return this.#get.get(plan, step);
  }

  put(plan: string, step: string, { calls, retries }: StepCounts): void {
    this.#committer.write(this.#put, plan, step, calls, retries);
  }

  /** The steps in which this call has failed, latest first. */
  failedIn(plan: string, digest: string): string[] {
    return this.#failedSteps.all(plan, digest);
  }

  noteFailure(plan: string, digest: string, step: string): void {
    this.#committer.write(this.#noteFailure, plan, digest, step);
  }

  forgetFailures(plan: string, digest?: string): void {
    if (digest === undefined) this.#committer.write(this.#forgetAll, plan);
    else this.#committer.write(this.#forgetCall, plan, digest);
  }
}
