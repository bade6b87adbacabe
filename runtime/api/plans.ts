import { setTimeout as sleep } from "node:timers/promises";
import { FILE_CLOCK_TICK_MS } from "../../sandbox/files/changes/baseline.ts";
import type { Core } from "../open.ts";
import { createPlan, endPlan, releasePlan, subjectOfPlan } from "../plans/plans.ts";
import type { PlanView } from "../protocol/shapes.ts";
import { type Caller, type Handlers, livePlanFor, planFor, scopeFor, sessionFor } from "./caller.ts";
import { planView } from "./views.ts";

async function finish(
  core: Core,
  caller: Caller,
  id: string,
  state: "closed" | "cancelled" | "discarded",
): Promise<PlanView> {
  const ended = await core.store.commit(() => {
    const plan = planFor(core, caller, id);
    return plan.ended_ms === null ? endPlan(core, plan, state, `The plan was ${state}.`) : plan;
  });
  await releasePlan(core, ended);
  // Shares a commit with the deactivations' events, so that they are on disk before the answer.
  return core.store.commit(() => planView(core, core.store.plans.get(id)));
}

function setPaused(core: Core, caller: Caller, id: string, isPaused: boolean): Promise<PlanView> {
  const { store } = core;
  return store.commit(() => {
    const plan = livePlanFor(core, caller, id);
    if (isPaused !== (plan.state === "paused"))
      store.audit.append(isPaused ? "plan.paused" : "plan.resumed", subjectOfPlan(plan));
    if (!isPaused) core.breaker.reset(plan.session);
    core.scheduler.wake();
    return planView(core, store.plans.update(id, { state: isPaused ? "paused" : "open" }));
  });
}

export const planHandlers = {
  "plan.create": async (core, caller, params) => {
    const plan = await core.store.commit(() => {
      const session = sessionFor(core, caller, params.session);
      return planView(core, createPlan(core, session, params, caller.session !== undefined));
    });
    // A file that is saved after this answer must not be dated before the plan.
    if (plan.workspace !== null) await sleep(FILE_CLOCK_TICK_MS + 1);
    return plan;
  },

  "plan.get": (core, caller, { id }) => planView(core, planFor(core, caller, id)),

  "plan.list": (core, caller, { session, state, ...query }) => {
    const { rows, next_cursor } = core.store.plans.list(
      { ...scopeFor(core, caller, { session }), state },
      query,
    );
    return { plans: rows.map((plan) => planView(core, plan)), next_cursor };
  },

  "plan.close": (core, caller, { id }) => finish(core, caller, id, "closed"),
  "plan.cancel": (core, caller, { id }) => finish(core, caller, id, "cancelled"),
  "plan.discard": (core, caller, { id }) => finish(core, caller, id, "discarded"),
  "plan.pause": (core, caller, { id }) => setPaused(core, caller, id, true),
  "plan.resume": (core, caller, { id }) => setPaused(core, caller, id, false),
} satisfies Partial<Handlers>;
