import type { Statement } from "better-sqlite3";
import type { Origin } from "../../protocol/origin.ts";
import type { Committer } from "../engine/committer.ts";
import type { Job } from "./job.ts";
import { seqOf } from "./jobs.ts";

type Copied =
  | "id"
  | "session"
  | "plan"
  | "tool"
  | "parent"
  | "created_ms"
  | "ended_ms"
  | "state"
  | "attempts"
  | "approval"
  | "cost";

export interface TracedJob extends Pick<Job, Copied> {
  origin: Origin;
  /** The code of its error. */
  code: string | null;
  /** JSON, only for a request to a model: the proxy's summaries, which have nothing of the prompt or the answer. */
  model_request: string | null;
  model_reply: string | null;
}

/** What the exporter of traces may know of a job. No tool's input, output or message is read. */
export class TracedJobs {
  readonly #byId: Statement<[number, string], Omit<TracedJob, "origin"> & { origin: string | null }>;

  constructor({ db }: Committer) {
    this.#byId = db.prepare(`
      SELECT id, session, plan, tool, parent, created_ms, ended_ms, outcomes.state, attempts, approval, outcomes.cost,
        origin, outcomes.error ->> 'code' AS code,
        iif(origin -> 'provider' NOT NULL, input, NULL) AS model_request,
        iif(origin -> 'provider' NOT NULL, output, NULL) AS model_reply
      FROM calls LEFT JOIN outcomes USING (seq) WHERE seq = ? AND id = ?`);
  }

  find(id: string): TracedJob | undefined {
    const row = this.#byId.get(seqOf(id), id);
    return row && { ...row, origin: JSON.parse(row.origin ?? "{}") };
  }
}
