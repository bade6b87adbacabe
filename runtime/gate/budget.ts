import { capToMicros, formatMicros, type Micros, toUsd } from "../base/money.ts";
import type { Core } from "../open.ts";
import { liveCaps } from "../policy/limit-checks.ts";
import type { Subject } from "../store/audit/audit-log.ts";

/** Inside a commit. Books money as spent, and warns of each cap that it takes to 80%. */
export function charge(
  { store, config, policies }: Core,
  subject: Subject,
  planId: string,
  item: string,
  amount: Micros,
): void {
  if (amount === 0) return;
  const plan = store.plans.get(planId);
  const session = store.sessions.get(plan.session);
  // Far above any cap, a total stops growing: an overflow would fail a commit that others share.
  const micros = Math.min(amount, Number.MAX_SAFE_INTEGER - session.spent);
  const before = { plan: plan.spent, session: session.spent, day: store.spend.today() };
  store.plans.update(plan.id, { spent: plan.spent + micros });
  store.sessions.update(session.id, { spent: session.spent + micros });
  store.spend.add(plan, item, micros);

  const live = liveCaps({ session_cap: session.max_cost, day_cap: capToMicros(config.max_daily_cost) });
  for (const { scope, rule, limit } of [...policies.of(plan).caps, ...live]) {
    const spent = before[scope] + micros;
    // Spend only grows, so each cap's mark is crossed once.
    const mark = Math.ceil((limit * 4) / 5);
    if (before[scope] >= mark || spent < mark) continue;
    store.audit.append("budget.warning", subject, {
      guard_name: rule,
      result: "warning",
      reason: `${formatMicros(spent)} of the ${scope}'s ${formatMicros(limit)} is spent: 80% or more.`,
      context: { scope, spent: toUsd(spent), cap: toUsd(limit) },
    });
  }
}
