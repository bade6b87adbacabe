import { pacer } from "../../sandbox/base/pacer.ts";
import { storyPage } from "../plans/story/page.ts";
import { summaryOf } from "../plans/story/summary.ts";
import type { Blocked } from "../protocol/session-view.ts";
import type { PlanSummary } from "../protocol/story.ts";
import { updateActivity } from "../reports/activity.ts";
import { waitsOfPlans } from "../store/tables/plan-waits.ts";
import type { Plan } from "../store/tables/plans.ts";
import { type Handlers, livePlanFor, planFor, scopeFor } from "./caller.ts";
import type { Services } from "./services.ts";
import { planView } from "./views.ts";

const STAGED_LATELY_MS = 10_000;

/**
 * What running programs write is otherwise staged only at the plan's next write. That makes an event, so a reader who
 * follows the log would make a revision at every look, unless a look right after it stages nothing.
 */
async function stageLatestWrites({ store, processes }: Services, plan: string): Promise<void> {
  if (!processes.hasProcesses(plan)) return;
  const events = store.audit.scan({ plan }, { after: 0, through: store.audit.head.seq }, "DESC");
  const { value: last } = await events.next();
  const isFresh =
    last?.type === "process.changes_staged" && Date.now() - Date.parse(last.at) < STAGED_LATELY_MS;
  if (!isFresh) await processes.catchUp(plan);
}

/** What stops the plan's session, unless that is the cap of another of its plans. */
function blockOf({ store, standings }: Services, plan: Plan): Blocked | undefined {
  if (plan.ended_ms !== null) return undefined;
  const { blocked, cap } = standings.of(store.sessions.get(plan.session));
  const isAnothers = blocked?.by === "cap" && (cap?.plan ?? plan.id) !== plan.id;
  return blocked && !isAnothers ? blocked : undefined;
}

export const storyHandlers = {
  "plan.story": async (services, caller, { id, ...query }) => {
    const { store } = services;
    await stageLatestWrites(services, planFor(store, caller, id).id);
    return storyPage(store, store.plans.get(id), query);
  },

  "plan.preview_rollback": async ({ store, processes, operations }, caller, { id, checkpoint }) => {
    await processes.catchUp(livePlanFor(store, caller, id).id);
    return operations.previewRollback(livePlanFor(store, caller, id), checkpoint);
  },

  "plan.summaries": async (services, caller, { id, session, state, project, waiting, ...query }) => {
    const { store, policies, standings } = services;
    if (store.sessions.totals().unknown > 0) await updateActivity(store);
    const scope = scopeFor(store, caller, { session, plan: id });
    const waits = waitsOfPlans(store.db);
    const blockedPlans = (): string[] =>
      standings
        .blocked()
        .flatMap((it) => store.plans.liveOf(it.session.id))
        .flatMap((plan) => (blockOf(services, plan) ? plan.id : []));
    const among = waiting ? [...waits.keys(), ...blockedPlans()] : undefined;
    const filters = { id: scope.plan, session: scope.session, state, project };
    const { rows, next_cursor } = store.plans.list(filters, query, among);
    const pace = pacer();
    const plans: PlanSummary[] = [];
    for (const plan of rows) {
      const summary = summaryOf(store, plan, waits.get(plan.id));
      plans.push({ ...planView(store, policies, plan), ...summary, blocked: blockOf(services, plan) });
      await pace();
    }
    return { plans, next_cursor };
  },
} satisfies Partial<Handlers>;
