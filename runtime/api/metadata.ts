import { LIMITS } from "../base/limits.ts";
import { costToMicros, toUsd } from "../base/money.ts";
import { freezePolicy, type Policies } from "../gate/policies.ts";
import { tighten } from "../policy/guardrails.ts";
import { countResults, type Metadata, type TrailEntry } from "../protocol/metadata.ts";
import type { EventRow } from "../store/audit/chain.ts";
import type { Transaction } from "../store/store.ts";
import { type Plan, subjectOfPlan } from "../store/tables/plans.ts";
import { type Handlers, livePlanFor, planFor } from "./caller.ts";
import { planView } from "./views.ts";

const IMPORTED = "trail.imported";

/** A plan's trail is its events that record a decision, and the entries that were imported into it. */
function entryOf({ at, type, job, guard_name, result, reason, context }: EventRow): TrailEntry | undefined {
  if (type === IMPORTED) {
    const { entry } = JSON.parse(context) as { entry: TrailEntry };
    return { reason: null, ...entry, context: { ...entry.context, imported: true }, imported: true };
  }
  if (guard_name === null) return undefined;
  const decision = { guard_name, result: result as TrailEntry["result"], reason };
  return {
    timestamp: at,
    event_type: type,
    ...decision,
    context: { job: job ?? undefined, ...JSON.parse(context) },
  };
}

/** What the plan has used is never given back, and its action's guardrails still hold. */
function importGuardrails(
  tx: Transaction,
  policies: Policies,
  plan: Plan,
  given: NonNullable<Metadata["autonomy_guardrails"]>,
): void {
  const { step_count = 0, budget_spent = 0, ...limits } = given;
  const { profile, guardrails: current } = policies.of(plan);
  const guardrails = tighten(JSON.parse(plan.action_guardrails), { ...current, ...limits });
  const { steps, spent, policy } = tx.plans.update(plan.id, {
    policy: freezePolicy(tx, { profile, guardrails }),
    steps: Math.max(plan.steps, step_count),
    spent: Math.max(plan.spent, costToMicros(budget_spent)),
  });
  tx.audit.append("plan.guardrails_imported", subjectOfPlan(plan), {
    context: { guardrails, policy, steps, spent: toUsd(spent) },
  });
}

export const metadataHandlers = {
  "plan.export": async ({ store, policies }, caller, { id, cursor = 0 }) => {
    const { audit } = store;
    const plan = planFor(store, caller, id);
    const entries: TrailEntry[] = [];
    let bytes = 0;
    let next_cursor: number | undefined;
    for await (const row of audit.scan({ plan: id }, { after: cursor, through: audit.head.seq })) {
      const entry = entryOf(row);
      if (!entry) continue;
      // A page must fit in the request that imports it.
      bytes += Buffer.byteLength(JSON.stringify(entry));
      if (entries.length === LIMITS.page_rows || (entries.length > 0 && bytes > LIMITS.page_bytes)) {
        next_cursor = row.seq - 1;
        break;
      }
      entries.push(entry);
    }
    const metadata = {
      autonomy_guardrails: {
        ...policies.of(plan).guardrails,
        step_count: plan.steps,
        budget_spent: toUsd(plan.spent),
      },
      guardrail_audit_trail: {
        entries,
        allowed_count: countResults(entries, "allowed"),
        denied_count: countResults(entries, "denied"),
      },
    };
    return { metadata, next_cursor };
  },

  "plan.import": ({ store, policies }, caller, { id, metadata }) => {
    return store.commit((tx) => {
      const plan = livePlanFor(store, caller, id);
      if (metadata.autonomy_guardrails) importGuardrails(tx, policies, plan, metadata.autonomy_guardrails);
      // Imported entries get an event type of their own, so that none can pass for a decision of this daemon.
      for (const entry of metadata.guardrail_audit_trail?.entries ?? []) {
        tx.audit.append(IMPORTED, subjectOfPlan(plan), { context: { imported: true, entry } });
      }
      return planView(store, policies, store.plans.get(id));
    });
  },
} satisfies Partial<Handlers>;
