import { quote, RequestError } from "../base/errors.ts";
import { sha256 } from "../base/ids.ts";
import { costToMicros, toUsd } from "../base/money.ts";
import { charge } from "../gate/budget.ts";
import { subjectOfPlan } from "../plans/plans.ts";
import { type Handlers, planFor, scopeFor } from "./caller.ts";
import { planView } from "./views.ts";

export const costHandlers = {
  // The money is already gone, so neither a cap nor a closed plan refuses it.
  "cost.record": (core, caller, { plan: id, amount, label, idempotency_key: key }) => {
    const { store } = core;
    return store.commit(() => {
      const plan = planFor(core, caller, id);
      if (key !== undefined) {
        const digest = sha256(JSON.stringify([id, amount, label]));
        const first = store.spend.findRecorded(plan.session, key);
        if (first === digest) return planView(core, plan);
        if (first)
          throw new RequestError("conflict", `The idempotency_key ${quote(key)} was used for another cost.`);
        store.spend.noteRecorded(plan.session, key, digest);
      }
      const micros = costToMicros(amount);
      store.audit.append("cost.recorded", subjectOfPlan(plan), { context: { label, cost: toUsd(micros) } });
      charge(core, subjectOfPlan(plan), id, `recorded:${label.toWellFormed()}`, micros);
      return planView(core, store.plans.get(id));
    });
  },

  "cost.report": (core, caller, { session, plan, ...query }) => {
    const { store } = core;
    const found = store.spend.report(scopeFor(core, caller, { session, plan }), query);
    const rows = found.map(({ key, micros, charges }) => {
      const name = query.by === "session" ? (store.sessions.get(key).name ?? undefined) : undefined;
      return { key, name, spent: toUsd(micros), charges };
    });
    return { rows, total: toUsd(found[0]?.total ?? 0) };
  },
} satisfies Partial<Handlers>;
