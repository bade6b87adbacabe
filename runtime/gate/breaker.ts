import { BREAKER_OPEN } from "../policy/limit-checks.ts";
import type { Transaction } from "../store/store.ts";
import { isModelRequest, type Job, subjectOfJob } from "../store/tables/job.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import type { Policies } from "./policies.ts";

/** Stops a session that keeps failing or being refused. To stop only the plan would not do: an agent can open another. */
export class Breaker {
  readonly #policies: Policies;
  readonly #tools: ToolRegistry;
  #counted = { batchNumber: 0, sessions: new Set<string>() };

  constructor(policies: Policies, tools: ToolRegistry) {
    this.#tools = tools;
    this.#policies = policies;
  }

  /** Counts a job that has ended. */
  observe(tx: Transaction, job: Job): void {
    const session = tx.sessions.get(job.session);
    if (session.breaker_open || job.state === "cancelled") return;
    // A provider's bad hour is not the agent's failure, and a reply between two failed calls mends nothing.
    if (isModelRequest(this.#tools.find(job.tool) ?? job)) return;
    if (job.state === "succeeded") {
      if (session.failure_streak > 0) tx.sessions.update(session.id, { failure_streak: 0 });
      return;
    }
    if (!this.#isFirstInBatch(tx, session.id)) return;
    const { guards } = this.#policies.of(tx.plans.get(job.plan)).profile;
    const failure_streak = session.failure_streak + 1;
    const trips = failure_streak >= (guards.max_consecutive_failures ?? Infinity);
    tx.sessions.update(session.id, { failure_streak, breaker_open: trips ? 1 : 0 });
    if (!trips) return;
    tx.audit.append("breaker.tripped", subjectOfJob(job), {
      guard_name: BREAKER_OPEN.rule,
      result: "warning",
      reason: `${failure_streak} calls in a row failed or were refused. To go on: toolward session resume ${session.id}`,
      context: { failures: failure_streak, tool: job.tool },
    });
  }

  /** Calls that fail together count once: the agent had not heard of one when it sent the next. */
  #isFirstInBatch({ batchNumber }: Transaction, session: string): boolean {
    if (this.#counted.batchNumber !== batchNumber) this.#counted = { batchNumber, sessions: new Set() };
    const { sessions } = this.#counted;
    return sessions.size < sessions.add(session).size;
  }
}

export function resetBreaker(tx: Transaction, session: string): void {
  if (tx.sessions.get(session).breaker_open) tx.audit.append("breaker.reset", { session });
  tx.sessions.update(session, { failure_streak: 0, breaker_open: 0 });
}
