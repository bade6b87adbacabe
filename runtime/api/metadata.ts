import { LIMITS } from "../base/limits.ts";
import { costToMicros, toUsd } from "../base/money.ts";
import type { Core } from "../open.ts";
import { subjectOfPlan } from "../plans/plans.ts";
import { tighten } from "../policy/guardrails.ts";
import { countResults, type Metadata, type TrailEntry } from "../protocol/metadata.ts";
import type { EventRow } from "../store/audit/chain.ts";
import type { Plan } from "../store/tables/plans.ts";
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

/** Inside a commit. What the plan has used is never given back, and its action's guardrails still hold. */
function importGuardrails(
  { store, policies }: Core,
  plan: Plan,
  given: NonNullable<Metadata["autonomy_guardrails"]>,
): void {
  const { step_count = 0, budget_spent = 0, ...limits } = given;
  const { profile, guardrails: current } = policies.of(plan);
  const guardrails = tighten(JSON.parse(plan.action_guardrails), { ...current, ...limits });
  const { steps, spent, policy } = store.plans.update(plan.id, {
    policy: policies.freeze({ profile, guardrails }),
    steps: Math.max(plan.steps, step_count),
    spent: Math.max(plan.spent, costToMicros(budget_spent)),
  });
  store.audit.append("plan.guardrails_imported", subjectOfPlan(plan), {
    context: { guardrails, policy, steps, spent: toUsd(spent) },
  });
}

export const metadataHandlers = {
  "plan.export": async (core, caller, { id, cursor = 0 }) => {
    const { audit } = core.store;
    const plan = planFor(core, caller, id);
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
        ...core.policies.of(plan).guardrails,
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

  "plan.import": (core, caller, { id, metadata }) => {
    const { store } = core;
    return store.commit(() => {
      const plan = livePlanFor(core, caller, id);
      if (metadata.autonomy_guardrails) importGuardrails(core, plan, metadata.autonomy_guardrails);
      // They join the chain as what they are: someone's claim, and no decision of this daemon.
      for (const entry of metadata.guardrail_audit_trail?.entries ?? []) {
        store.audit.append(IMPORTED, subjectOfPlan(plan), { context: { imported: true, entry } });
      }
      return planView(core, store.plans.get(id));
    });
  },
} satisfies Partial<Handlers>;
