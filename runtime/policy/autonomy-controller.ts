import type { Assessment, Counters, Effect, Question } from "./facts.ts";
import type { ThresholdName, Thresholds } from "./profile.ts";

const RISK = { read: 0, write: 0.4, external: 0.8, unsafe: 1 } as const;
const FAMILIAR_AFTER_PLANS = 10;
const COMPLEX_AT_FILES = 50;

const SUBJECTS: Record<ThresholdName, string> = {
  start_execute: "the plan's first change",
  read_call: "a read",
  write_call: "a write",
  external_call: "an external call",
  rollback: "a rollback",
  apply: "an apply",
};

export type TrackRecord = Pick<Counters, "tool_jobs" | "tool_successes" | "applied_plans" | "changed_files">;

export const isThresholdQuestion = ({ rule }: Question): boolean => rule.startsWith("thresholds.");

/** Without rounding, a sum that should be 0.6 can come out just below a threshold of 0.6. */
const rounded = (value: number): number => Math.round(value * 1e9) / 1e9;

/** Decides what may go on unasked, from the daemon's records and never from the agent's word. */
export class AutonomyController {
  readonly #thresholds: Thresholds;

  constructor(thresholds: Thresholds) {
    this.#thresholds = thresholds;
  }

  assess(danger: Effect | "unsafe", record: TrackRecord): Assessment {
    const past_success = (record.tool_successes + 1) / (record.tool_jobs + 2);
    const familiarity = Math.min(1, record.applied_plans / FAMILIAR_AFTER_PLANS);
    const complexity = Math.min(1, record.changed_files / COMPLEX_AT_FILES);
    const risk = RISK[danger];
    const confidence = rounded(
      0.3 * past_success + 0.2 * familiarity + 0.3 * (1 - risk) + 0.2 * (1 - complexity),
    );
    return { confidence, factors: { past_success: rounded(past_success), familiarity, risk, complexity } };
  }

  /** The question that the operation raises at this confidence, if any. */
  question(operation: ThresholdName, confidence: number): Question | undefined {
    const threshold = this.#thresholds[operation];
    if (threshold < 1 && confidence >= threshold) return undefined;
    const rule = `thresholds.${operation}`;
    const message =
      threshold === 1
        ? `The profile always asks before ${SUBJECTS[operation]} (${rule}).`
        : `Confidence is ${confidence.toFixed(3)}, and ${SUBJECTS[operation]} needs ${threshold} (${rule}).`;
    return { rule, message };
  }
}
