import { setTimeout as sleep } from "node:timers/promises";
import { FILE_CLOCK_TICK_MS } from "../../sandbox/files/changes/moment.ts";
import { RequestError } from "../base/errors.ts";
import { resetBreaker } from "../gate/breaker.ts";
import { createPlan, hasProfileChanged } from "../plans/create.ts";
import { endPlan } from "../plans/end.ts";
import { hasStepsAfter } from "../plans/story/rollback-steps.ts";
import type { PlanView } from "../protocol/shapes.ts";
import type { SeenChanges } from "../protocol/story.ts";
import type { Store } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { type Caller, type Handlers, livePlanFor, planFor, scopeFor, sessionFor } from "./caller.ts";
import type { Services } from "./services.ts";
import { planView } from "./views.ts";

type PlanServices = Pick<Services, "store" | "policies" | "runtime">;

/** A server that only writes on in its log does not count, or its plan could never be discarded. */
function assertAsSeen(store: Store, plan: Plan, { as_of, changed_files }: SeenChanges): void {
  if (plan.changed_files > changed_files || hasStepsAfter(store, plan, as_of))
    throw new RequestError(
      "conflict",
      "The plan has changed more files since you looked, so nothing was discarded. Look again.",
    );
}

async function finish(
  { store, policies, runtime }: PlanServices,
  caller: Caller,
  id: string,
  state: "closed" | "cancelled" | "discarded",
  seen?: SeenChanges,
): Promise<PlanView> {
  const ended = await store.commit((tx) => {
    const plan = planFor(store, caller, id);
    if (caller.session !== undefined && plan.ended_ms === null && tx.sessions.get(plan.session).paused)
      throw new RequestError(
        "conflict",
        "The operator has paused this session. Try again when it is resumed.",
      );
    if (seen && plan.ended_ms === null) assertAsSeen(store, plan, seen);
    return plan.ended_ms === null
      ? endPlan(tx, runtime, plan, { state, reason: `The plan was ${state}.` })
      : plan;
  });
  await runtime.release(ended);
  // Shares a commit with the deactivations' events, so that they are on disk before the answer.
  return store.commit(() => planView(store, policies, store.plans.get(id)));
}

function setPaused(
  { store, policies, runtime }: PlanServices,
  caller: Caller,
  id: string,
  isPaused: boolean,
): Promise<PlanView> {
  return store.commit((tx) => {
    const plan = livePlanFor(store, caller, id);
    if (isPaused !== (plan.state === "paused"))
      tx.audit.append(isPaused ? "plan.paused" : "plan.resumed", subjectOfPlan(plan));
    if (!isPaused) resetBreaker(tx, plan.session);
    runtime.startQueued();
    return planView(store, policies, tx.plans.update(id, { state: isPaused ? "paused" : "open" }));
  });
}

export const planHandlers = {
  "plan.create": async ({ config, store, policies, stages }, caller, params) => {
    const plan = await store.commit((tx) => {
      const session = sessionFor(store, caller, params.session);
      return planView(
        store,
        policies,
        createPlan(tx, { config, stages }, session, params, caller.session !== undefined),
      );
    });
    // A file that is saved after this answer must not be dated before the plan.
    if (plan.workspace !== null) await sleep(FILE_CLOCK_TICK_MS + 1);
    return plan;
  },

  "plan.get": ({ store, policies }, caller, { id }) => planView(store, policies, planFor(store, caller, id)),

  "plan.list": ({ store, policies }, caller, { session, state, ...query }) => {
    const { rows, next_cursor } = store.plans.list({ ...scopeFor(store, caller, { session }), state }, query);
    return { plans: rows.map((plan) => planView(store, policies, plan)), next_cursor };
  },

  "plan.compare_profile": ({ store, config }, caller, { id }) => ({
    changed: hasProfileChanged(store, config, planFor(store, caller, id)),
  }),

  "plan.close": (services, caller, { id }) => finish(services, caller, id, "closed"),
  "plan.cancel": async (services, caller, { id }) => {
    const { store, policies, wraps } = services;
    const keepsWork = await wraps.cancel(planFor(store, caller, id).id);
    return keepsWork
      ? planView(store, policies, store.plans.get(id))
      : finish(services, caller, id, "cancelled");
  },
  "plan.discard": async (services, caller, { id, seen }) => {
    if (seen) await services.processes.catchUp(planFor(services.store, caller, id).id);
    return finish(services, caller, id, "discarded", seen);
  },
  "plan.pause": (services, caller, { id }) => setPaused(services, caller, id, true),
  "plan.resume": (services, caller, { id }) => setPaused(services, caller, id, false),
} satisfies Partial<Handlers>;
