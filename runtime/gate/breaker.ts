import { subjectOf } from "../jobs/transitions.ts";
import type { Core } from "../open.ts";
import { BREAKER_OPEN } from "../policy/limit-checks.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";

/** Stops a session that keeps failing or being refused. It is the session's, since an agent can open another plan. */
export class Breaker {
  readonly #core: Core;
  #counted = { commit: 0, sessions: new Set<string>() };

  constructor(core: Core) {
    this.#core = core;
  }

  /** Inside a commit. */
  observe(plan: Plan, job: Job): void {
    const { store, policies } = this.#core;
    const session = store.sessions.get(plan.session);
    if (session.breaker_open || job.state === "cancelled") return;
    if (job.state === "succeeded") {
      if (session.failure_streak > 0) store.sessions.update(session.id, { failure_streak: 0 });
      return;
    }
    if (!this.#isFirstInCommit(session.id)) return;
    const failure_streak = session.failure_streak + 1;
    const trips = failure_streak >= (policies.of(plan).profile.guards.max_consecutive_failures ?? Infinity);
    store.sessions.update(session.id, { failure_streak, breaker_open: trips ? 1 : 0 });
    if (!trips) return;
    store.audit.append("breaker.tripped", subjectOf(job), {
      guard_name: BREAKER_OPEN.rule,
      result: "warning",
      reason: `${failure_streak} calls in a row failed or were refused. To go on: toolward session resume ${session.id}`,
      context: { failures: failure_streak, tool: job.tool },
    });
  }

  /** Inside a commit. */
  reset(session: string): void {
    const { store } = this.#core;
    if (store.sessions.get(session).breaker_open) store.audit.append("breaker.reset", { session });
    store.sessions.update(session, { failure_streak: 0, breaker_open: 0 });
  }

  /** Calls that fail together count once: the agent had not heard of one when it sent the next. */
  #isFirstInCommit(session: string): boolean {
    const commit = this.#core.store.serial;
    if (this.#counted.commit !== commit) this.#counted = { commit, sessions: new Set() };
    const { sessions } = this.#counted;
    return sessions.size < sessions.add(session).size;
  }
}
