// What the policy is asked, and what it answers.
import type { Micros } from "../base/money.ts";

export type Effect = "read" | "write" | "external";
export type Phase = "strategize" | "execute" | "apply";

/** What the policy needs to know of a tool. One object per version: results are cached by it. */
export interface ToolFacts {
  name: string;
  category: string;
  effect: Effect;
  unsafe: boolean;
  requires_approval: boolean;
  cost: Micros;
  /** Why the tool would run outside a sandbox, if it would. */
  unsandboxed: string | null;
  /** Why its writes could not be undone, if they could not. */
  uncheckpointed: string | null;
}

/** The daemon's own records at the moment of a decision. Every decision's event holds them. */
export interface Counters {
  phase: Phase;
  elapsed_ms: number;
  /** The next three are what they would be with this call counted. */
  steps: number;
  step_calls: number;
  step_retries: number;
  /** The next three are spent plus held. */
  plan_micros: Micros;
  session_micros: Micros;
  day_micros: Micros;
  session_cap: Micros | null;
  day_cap: Micros | null;
  breaker_open: boolean;
  tool_jobs: number;
  tool_successes: number;
  applied_plans: number;
  changed_files: number;
}

/** What the operator has said of a call. An approval answers every question, and a grant only those of thresholds. */
export type Consent = "approval" | "grant";

export interface Refusal {
  code: string;
  /** The setting that decided. */
  rule: string;
  /** Tells a model what to do next. */
  message: string;
}

export interface Question {
  rule: string;
  message: string;
}

export interface Factors {
  past_success: number;
  familiarity: number;
  risk: number;
  complexity: number;
}

export interface Assessment {
  confidence: number;
  factors: Factors;
}

export type Decision =
  | ({ verdict: "deny" } & Refusal)
  | ({ verdict: "ask"; questions: Question[] } & Assessment)
  // The rule is the threshold that was met, or the consent that answered a question.
  | ({ verdict: "allow"; rule: string } & Assessment);
