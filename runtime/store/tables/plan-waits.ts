import type { Db } from "../engine/database.ts";
import type { Approval } from "./approvals.ts";
import { seqOf } from "./jobs.ts";

/** How many approvals of each kind, and jobs that ended `unknown`, wait for the operator. */
export type Waits = Partial<Record<Approval["kind"] | "unknown", number>>;

/** By plan. */
export function waitsOfPlans(db: Db): Map<string, Waits> {
  const approvals = db.prepare<[], { plan: string; kind: keyof Waits; count: number }>(`
    SELECT plan, kind, count(*) AS count FROM approvals INDEXED BY pending_approvals
    WHERE state = 'pending' GROUP BY plan, kind`);
  const planOfJob = db.prepare<[number], string>("SELECT plan FROM calls WHERE seq = ?").pluck();
  const waits = new Map<string, Waits>();
  const add = (plan: string, kind: keyof Waits, count: number): void => {
    const known = waits.get(plan) ?? {};
    waits.set(plan, { ...known, [kind]: (known[kind] ?? 0) + count });
  };
  for (const { plan, kind, count } of approvals.all()) add(plan, kind, count);
  for (const job of db.prepare<[], string>("SELECT job FROM unknown_jobs").pluck().all())
    add(planOfJob.get(seqOf(job)) ?? "", "unknown", 1);
  return waits;
}
