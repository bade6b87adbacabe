import { quote, RequestError } from "../base/errors.ts";
import { sha256 } from "../base/ids.ts";
import { costToMicros, toUsd } from "../base/money.ts";
import { modelSpendOf, modelsAsGroups, otherSpendOf } from "../reports/spend.ts";
import { subjectOfPlan } from "../store/tables/plans.ts";
import { type Handlers, planFor, scopeFor } from "./caller.ts";
import { planView } from "./views.ts";

export const costHandlers = {
  // The money is already gone, so neither a cap nor a closed plan refuses it.
  "cost.record": ({ store, policies, budget }, caller, { plan: id, amount, label, idempotency_key: key }) => {
    return store.commit((tx) => {
      const plan = planFor(store, caller, id);
      if (key !== undefined) {
        const digest = sha256(JSON.stringify([id, amount, label]));
        const first = tx.spend.findRecorded(plan.session, key);
        if (first === digest) return planView(store, policies, plan);
        if (first)
          throw new RequestError("conflict", `The idempotency_key ${quote(key)} was used for another cost.`);
        tx.spend.noteRecorded(plan.session, key, digest);
      }
      const micros = costToMicros(amount);
      tx.audit.append("cost.recorded", subjectOfPlan(plan), { context: { label, cost: toUsd(micros) } });
      budget.charge(tx, subjectOfPlan(plan), id, `recorded:${label.toWellFormed()}`, micros);
      return planView(store, policies, store.plans.get(id));
    });
  },

  "cost.report": ({ store }, caller, { session, plan, by, since = "", limit }) => {
    const scope = scopeFor(store, caller, { session, plan });
    const used = store.modelUsage.fromDay(scope, since, limit);
    const found = by === "model" ? modelsAsGroups(used) : store.spend.report(scope, { by, since, limit });
    const rows = found.map(({ key, micros, charges }) => {
      const name = by === "session" ? (store.sessions.get(key).name ?? undefined) : undefined;
      return { key, name, spent: toUsd(micros), charges };
    });
    const models = used.length > 0 ? used.map(modelSpendOf) : undefined;
    return {
      rows,
      other_rows: otherSpendOf(found),
      total: toUsd(found[0]?.total ?? 0),
      models,
      other_models: otherSpendOf(modelsAsGroups(used)),
    };
  },
} satisfies Partial<Handlers>;
