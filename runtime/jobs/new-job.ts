import stringifySorted from "safe-stable-stringify";
import { quote, RequestError } from "../base/errors.ts";
import { sha256 } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import type { Origin } from "../protocol/origin.ts";
import { storableKey } from "../store/engine/sql.ts";
import type { Transaction } from "../store/store.ts";
import type { Job, KnownCall } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";

export interface Call {
  /** The job's id, for a caller that must know it before the job can start. */
  id?: string;
  tool: string;
  input: unknown;
  step?: string | undefined;
  idempotency_key?: string | undefined;
  /** The job that makes the call. */
  parent?: string;
  origin?: Origin | undefined;
}

/** A job that has not been judged or saved yet. Its input is turned into JSON here, and the gate and the tool both read that copy. */
export function newJob(id: string, plan: Plan, call: Call): Job {
  const input = JSON.stringify(call.input);
  if (input.length * 3 > LIMITS.input_bytes && Buffer.byteLength(input) > LIMITS.input_bytes) {
    throw new RequestError(
      "limit_exceeded",
      `The input is larger than the limit of ${LIMITS.input_bytes} bytes.`,
    );
  }
  return {
    id,
    session: plan.session,
    plan: plan.id,
    tool: call.tool,
    // Keys are sorted, so that their order does not make it a different call.
    digest: sha256(`${call.tool}\n${stringifySorted(call.input)}`).slice(0, 32),
    step_label: call.step ?? null,
    idempotency_key: call.idempotency_key === undefined ? null : storableKey(call.idempotency_key),
    parent: call.parent ?? null,
    created_ms: Date.now(),
    state: "queued",
    step: null,
    tool_version: null,
    effect: null,
    idempotent: 0,
    writes: 0,
    admissions: 0,
    attempts: 0,
    held: 0,
    cost: 0,
    approval: null,
    cancel_reason: null,
    not_before_ms: 0,
    ended_ms: null,
    error: null,
    output: null,
    input,
    origin: call.origin && JSON.stringify(call.origin),
  };
}

/** The call that first used the job's idempotency key, if one did. */
export function earlierCall(
  tx: Transaction,
  { session, idempotency_key: key, digest }: Job,
): KnownCall | undefined {
  const first = key === null ? undefined : tx.jobs.findByKey(session, key);
  if (!first || first.digest === digest) return first;
  throw new RequestError(
    "conflict",
    `The idempotency_key ${quote(key)} was used for ${first.id}, with another tool or input.`,
  );
}
