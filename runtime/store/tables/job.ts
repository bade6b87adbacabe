import type { Failure } from "../../../sandbox/contract/outcome.ts";
import type { Micros } from "../../base/money.ts";
import type { Effect } from "../../policy/facts.ts";
import type { JobView } from "../../protocol/shapes.ts";
import type { Subject } from "../audit/audit-log.ts";

export type JobState = JobView["state"];
export type EndState = Exclude<JobState, "queued" | "awaiting_approval" | "running">;

export interface Job {
  readonly id: string;
  readonly session: string;
  readonly plan: string;
  readonly tool: string;
  readonly digest: string;
  readonly step_label: string | null;
  readonly idempotency_key: string | null;
  readonly parent: string | null;
  readonly created_ms: number;
  readonly state: JobState;
  /** The step that the job was counted in, once it has been admitted. */
  readonly step: string | null;
  readonly tool_version: string | null;
  readonly effect: Effect | null;
  readonly idempotent: 0 | 1;
  readonly writes: 0 | 1;
  /** Attempts that have been counted against the step. One ahead of `attempts` while the job is queued. */
  readonly admissions: number;
  readonly attempts: number;
  readonly held: Micros;
  readonly cost: Micros;
  readonly approval: string | null;
  readonly cancel_reason: string | null;
  readonly not_before_ms: number;
  readonly ended_ms: number | null;
  /** The last three are JSON. */
  readonly error: string | null;
  readonly output: string | null;
  readonly input: string;
  /** JSON. It is saved with a new job, and read back only for its span. */
  readonly origin?: string | undefined;
}

export type JobSummary = Omit<Job, "input" | "output">;
/** The call that first used an idempotency key. Its input is left out, since one commit may look up many large jobs. */
export type KnownCall = Pick<Job, "id" | "digest">;

/** The `step` of a request to a model. Part of the stored format. */
export const MODEL_STEP = "model";

/**
 * Such a call is no step, takes no slot, and does not count for the breaker. It takes a tool, or a job that has
 * been admitted.
 */
export const isModelRequest = ({ step }: { step?: string | null }): boolean => step === MODEL_STEP;

/** Why the job has not succeeded or, while it is open, why its last attempt failed. */
export const failureOf = ({ error }: Pick<Job, "error">): Failure | undefined =>
  error === null ? undefined : JSON.parse(error);

export const subjectOfJob = ({ session, plan, id }: Job): Subject => ({ session, plan, job: id });

/** Whether a second run could repeat an effect outside the workspace. It takes a job or a tool's manifest. */
export const isUnsafeToRepeat = (call: { effect: Effect | null; idempotent: boolean | 0 | 1 }): boolean =>
  call.effect === "external" && !call.idempotent;
