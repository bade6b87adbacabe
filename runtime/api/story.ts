import { collectPaced } from "../../sandbox/base/paced.ts";
import { storyPage } from "../plans/story/page.ts";
import { summaryOf } from "../plans/story/summary.ts";
import { updateActivity } from "../reports/activity.ts";
import { waitsOfPlans } from "../store/tables/plan-waits.ts";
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

  "plan.summaries": async (
    { store, policies },
    caller,
    { id, session, state, workspace, waiting, ...query },
  ) => {
    if (store.sessions.totals().unknown > 0) await updateActivity(store);
    const scope = scopeFor(store, caller, { session, plan: id });
    const waits = waitsOfPlans(store.db);
    const filters = { id: scope.plan, session: scope.session, state, workspace };
    const { rows, next_cursor } = store.plans.list(filters, query, waiting ? [...waits.keys()] : undefined);
    const plans = await collectPaced(rows, (plan) => ({
      ...planView(store, policies, plan),
      ...summaryOf(store, plan, waits.get(plan.id)),
    }));
    return { plans, next_cursor };
  },
} satisfies Partial<Handlers>;
