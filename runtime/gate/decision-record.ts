// What a decision's event holds: enough to explain it, and to judge the call again by another profile.

import { toUsd } from "../base/money.ts";
import type { Counters, Factors } from "../policy/facts.ts";
import type { Transaction } from "../store/store.ts";
import type { Job } from "../store/tables/job.ts";
import { decidingGrant, type Ruling } from "./ruling.ts";
import { heldNow } from "./wallet.ts";

export interface DecisionRecord {
  tool: string;
  /** A hash of the tool's name and whole input, so that the log's hash chain covers the input too. */
  digest: string;
  /** Set when the call was refused, and only the start of its input is stored. */
  input_cut?: true;
  step?: string;
  /** Set when the job had been judged before: after a wait, an approval or a failed attempt. */
  again?: true;
  code?: string;
  approval?: string;
  rules?: string[];
  reasons?: string[];
  confidence?: number;
  factors?: Factors;
  /** The rest is there if the call got as far as the policy. */
  tool_version?: string;
  cost?: number;
  attempt?: number;
  /** In the order of `DEFAULT_COUNTERS`. With names they would double the size of the log. */
  counters?: unknown[];
  /** The grant that decided. */
  grant?: string;
  /** Set when a grant covered the tool, even if nothing asked. Under another profile, something may. */
  had_grant?: true;
}

/** The order is part of the stored format: add only at the end. */
const DEFAULT_COUNTERS: Counters = {
  phase: "strategize",
  elapsed_ms: 0,
  steps: 0,
  step_calls: 0,
  step_retries: 0,
  plan_micros: 0,
  session_micros: 0,
  day_micros: 0,
  session_cap: null,
  day_cap: null,
  breaker_open: false,
  tool_jobs: 0,
  tool_successes: 0,
  applied_plans: 0,
  changed_files: 0,
};
const COUNTER_NAMES = Object.keys(DEFAULT_COUNTERS) as (keyof Counters)[];

export const fullCounters = (recorded: Partial<Counters>): Counters => ({ ...DEFAULT_COUNTERS, ...recorded });

export function countersIn(recorded: unknown[]): Counters {
  return fullCounters(Object.fromEntries(recorded.map((value, index) => [COUNTER_NAMES[index], value])));
}

/** `job` is as it was before the ruling. */
export function recordOf(tx: Transaction, job: Job, ruling: Ruling): DecisionRecord {
  const record: DecisionRecord = {
    tool: job.tool,
    digest: job.digest,
    step: job.step_label ?? undefined,
    again: tx.jobs.open.get(job.id) ? true : undefined,
    approval: job.approval ?? undefined,
  };
  if (ruling.verdict === "deny") record.code = ruling.code;
  else {
    record.confidence = ruling.confidence;
    record.factors = ruling.factors;
  }
  if (!ruling.grounds) return record;

  const { tool, facts, counters, hold, grant } = ruling.grounds;
  record.tool_version = tx.snapshots.keep(facts, tool.version);
  record.cost = toUsd(heldNow(hold));
  record.attempt = job.attempts + 1;
  record.counters = COUNTER_NAMES.map((name) => counters[name]);
  if (!grant) return record;
  return { ...record, grant: decidingGrant(ruling)?.id, had_grant: true };
}
