// A prune is surveyed, then recorded in the chain, then carried out in slices. So wherever a crash cuts it
// off, the log verifies and nothing is half removed.

import pLimit from "p-limit";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import { EVENTS, NOTICE_TYPES } from "../protocol/events.ts";
import type { Result } from "../protocol/methods.ts";
import { updateActivity } from "../reports/activity.ts";
import { allEvents, type EventRow, flawOf, PRUNED } from "../store/audit/chain.ts";
import type { Store, Transaction } from "../store/store.ts";
import { PrunedRows } from "../store/tables/pruned-rows.ts";

type Survey = Omit<Result<"audit.prune">, "head">;

const KEYS_PER_SLICE = 250;

export class Pruner {
  readonly #store: Store;
  readonly #oneAtATime = pLimit(1);

  constructor(store: Store) {
    this.#store = store;
  }

  prune(before_ms: number, isDryRun: boolean): Promise<Result<"audit.prune">> {
    const store = this.#store;
    return this.#oneAtATime(async () => {
      const prunedRows = new PrunedRows(store);
      const found = await survey(store, prunedRows, before_ms);
      if (!isDryRun) await carryOut(store, prunedRows, found, before_ms);
      return { ...found, head: store.audit.head };
    });
  }
}

/** The plans whose events must stay, each with the reason. It also adds the log to the sums that outlast it. */
async function neededPlans(store: Store, prunedRows: PrunedRows): Promise<Map<string, string>> {
  const { jobs, activity } = store;
  const needed = new Map<string, string>();
  // A job may turn `unknown` meanwhile, so the open ones are noted first.
  for (const { id, plan } of jobs.open.where(() => true)) needed.set(plan, `The job ${id} has not ended.`);
  for (const plan of prunedRows.livePlans()) needed.set(plan, `The plan ${plan} is open.`);
  await updateActivity(store);
  for (const { job } of activity.unknownJobs({ limit: Infinity }).rows)
    needed.set(jobs.find(job)?.plan ?? "", `The job ${job} awaits a verdict.`);
  return needed;
}

/** Finds how far the log can go, and what holds the rest back. */
async function survey(store: Store, prunedRows: PrunedRows, before_ms: number): Promise<Survey> {
  const { audit, readers, db } = store;
  const last = audit.head.seq;
  const needed = await neededPlans(store, prunedRows);
  let notified = readers.position("webhook") ?? Infinity;
  const found: Survey = { events: 0, jobs: 0, approvals: 0, anchor: audit.anchor, held_by: [] };

  function noteHolds({ seq, type, plan }: EventRow): void {
    const reason = plan && needed.get(plan);
    if (reason && needed.delete(plan)) found.held_by.push({ seq, plan, reason });
    if (seq <= notified || !NOTICE_TYPES.includes(type)) return;
    found.held_by.push({ seq, reason: "The webhook has yet to be told of it." });
    notified = Infinity;
  }

  for await (const { rows } of allEvents(db)) {
    for (const row of rows) {
      if (row.seq > last || Date.parse(row.at) >= before_ms || found.held_by.length >= LIMITS.report_entries)
        return found;
      noteHolds(row);
      if (found.held_by.length > 0) continue;
      const flaw = flawOf(row, found.anchor);
      if (flaw)
        throw new RequestError("conflict", `Nothing was pruned, as that would hide a broken chain: ${flaw}.`);
      found.anchor = { seq: row.seq, hash: row.hash };
      found.events++;
      const { ends } = EVENTS[row.type];
      if (ends === "job") found.jobs++;
      if (ends === "approval") found.approvals++;
    }
  }
  return found;
}

async function carryOut(
  store: Store,
  prunedRows: PrunedRows,
  found: Survey,
  before_ms: number,
): Promise<void> {
  const { audit } = store;
  const { held_by: _, ...context } = found;

  /** Removes events until its time is up, and returns how many. A count would not bound the time, since one job's output can be megabytes. */
  function removeSlice(tx: Transaction, rows: EventRow[]): number {
    const end_ms = performance.now() + LIMITS.work_slice_ms;
    const plans = new Set<string>();
    let taken = 0;
    for (const row of rows) {
      prunedRows.removeWith(row, tx.sessions.find(row.session ?? "")?.state === "active");
      if (row.plan !== null) plans.add(row.plan);
      if (++taken < rows.length && performance.now() < end_ms) continue;
      tx.audit.cut(row);
      for (const plan of plans) prunedRows.unindex(plan, row.seq);
      break;
    }
    return taken;
  }

  if (found.events > 0) {
    await store.commit(() =>
      audit.append(PRUNED, {}, { context: { before: isoTime(before_ms), ...context } }),
    );
    for await (const { rows } of allEvents(store.db)) {
      const due = rows.filter(({ seq }) => seq <= found.anchor.seq);
      while (due.length > 0) due.splice(0, await store.commit((tx) => removeSlice(tx, due)));
      if (audit.anchor.seq === found.anchor.seq) break;
    }
  }
  for (const session of prunedRows.revokedSessionsWithKeys())
    while (await store.commit(() => prunedRows.removeKeys(session, KEYS_PER_SLICE)));
}
