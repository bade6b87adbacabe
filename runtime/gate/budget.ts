import { capToMicros, formatMicros, type Micros, toUsd } from "../base/money.ts";
import type { Config } from "../config/config.ts";
import { liveCaps } from "../policy/limit-checks.ts";
import type { Tokens } from "../protocol/costs.ts";
import type { Subject } from "../store/audit/audit-log.ts";
import type { Transaction } from "../store/store.ts";
import { isModelRequest, type Job, subjectOfJob } from "../store/tables/job.ts";
import type { Policies } from "./policies.ts";

export interface AttemptCost {
  /** What the tool said that it spent, if it did. */
  reported?: Micros;
  /** The `cost` of its manifest. Unknown for an attempt that a crash cut off. */
  declared?: Micros;
  /** What a model's provider reported. */
  tokens?: Tokens;
}

function noteModelUse(tx: Transaction, job: Job, micros: Micros, tokens: Tokens | undefined): void {
  const { model } = JSON.parse(job.input) as { model: string };
  tx.modelUsage.add(tx.plans.get(job.plan), { model, tokens, micros });
  if (tokens) return;
  tx.audit.append("cost.unmetered", subjectOfJob(job), {
    guard_name: "tool.cost",
    result: "warning",
    reason: `The reply of ${model} ended without its usage, so the whole hold of ${formatMicros(micros)} was charged.`,
    context: { tool: job.tool, model, held: toUsd(micros) },
  });
}

/** Keeps what a cap has refused, so that the session is shown as blocked for as long as that cap would refuse it. */
export function noteCapRefusal(tx: Transaction, { session, plan }: Job, micros: Micros): void {
  if (micros > 0) tx.sessions.update(session, { refused_plan: plan, refused_micros: micros });
}

export function notePaidCall(tx: Transaction, { session }: Job): void {
  if (tx.sessions.get(session).refused_plan !== null)
    tx.sessions.update(session, { refused_plan: null, refused_micros: 0 });
}

/** Books money as spent. Whether a call may spend is the policy's decision. */
export class Budget {
  readonly #policies: Policies;
  readonly #config: Config;

  constructor(policies: Policies, config: Config) {
    this.#policies = policies;
    this.#config = config;
  }

  /** Charges what the tool reported, or else what was held for it. Returns the amount. */
  chargeAttempt(tx: Transaction, job: Job, { reported, declared, tokens }: AttemptCost): Micros {
    const cost = reported ?? job.held;
    this.charge(tx, subjectOfJob(job), job.plan, job.tool, cost, isModelRequest(job) ? "model" : "tool");
    if (isModelRequest(job) && (tokens || reported === undefined)) noteModelUse(tx, job, cost, tokens);
    // A tool's own reports have raised its hold by now.
    const admitted = isModelRequest(job) ? job.held : declared;
    if (admitted !== undefined && cost > admitted) {
      tx.audit.append("cost.overrun", subjectOfJob(job), {
        guard_name: "tool.cost",
        result: "warning",
        reason: `${job.tool} reported ${formatMicros(cost)}, above the ${formatMicros(admitted)} that was held for it.`,
        context: { tool: job.tool, reported: toUsd(cost), held: toUsd(admitted) },
      });
    }
    return cost;
  }

  /** Also warns of each cap that this takes to 80%. */
  charge(
    tx: Transaction,
    subject: Subject,
    planId: string,
    item: string,
    amount: Micros,
    kind: "model" | "tool" | "recorded" = "recorded",
  ): void {
    if (amount === 0) return;
    const plan = tx.plans.get(planId);
    const session = tx.sessions.get(plan.session);
    // Far above any cap, a total stops growing: an overflow would fail a commit that others share.
    const micros = Math.min(amount, Number.MAX_SAFE_INTEGER - session.spent);
    const before = { plan: plan.spent, session: session.spent, day: tx.spend.today() };
    tx.plans.update(plan.id, { spent: plan.spent + micros });
    tx.sessions.update(session.id, {
      spent: session.spent + micros,
      spent_on_models: session.spent_on_models + (kind === "model" ? micros : 0),
      spent_elsewhere: session.spent_elsewhere + (kind === "recorded" ? micros : 0),
    });
    tx.spend.add(plan, item, micros);

    const live = liveCaps({
      session_cap: session.max_cost,
      day_cap: capToMicros(this.#config.max_daily_cost),
    });
    for (const { scope, rule, limit } of [...this.#policies.of(plan).caps, ...live]) {
      const spent = before[scope] + micros;
      // Spend only grows, so each cap's mark is crossed once.
      const mark = Math.ceil((limit * 4) / 5);
      if (before[scope] >= mark || spent < mark) continue;
      tx.audit.append("budget.warning", subject, {
        guard_name: rule,
        result: "warning",
        reason: `${formatMicros(spent)} of the ${scope}'s ${formatMicros(limit)} is spent: 80% or more.`,
        context: { scope, spent: toUsd(spent), cap: toUsd(limit) },
      });
    }
  }
}
