import { LIMITS } from "../base/limits.ts";
import type { EventView } from "../protocol/shapes.ts";
import { eventJson, verifyChain } from "../store/audit/chain.ts";
import { type Handlers, jobFor, scopeFor } from "./caller.ts";

export const eventHandlers = {
  "events.subscribe": ({ store }, caller, { after, plan }) => {
    const { sessions, audit } = store;
    const first_seq = caller.session === undefined ? 1 : sessions.get(caller.session).first_seq;
    const filters = scopeFor(store, caller, { plan });
    caller.subscribe(filters, Math.max(audit.resumeAfter(filters, after), first_seq - 1));
    return { head: audit.head, pruned_through: audit.prunedThrough(filters) || undefined };
  },

  "events.list": async ({ store }, caller, { after, before, job, type, limit, ...asked }) => {
    const { audit } = store;
    const { head } = audit;
    // A job's events are found through its plan's index.
    const planOfJob = job === undefined ? undefined : jobFor(store, caller, job).plan;
    const plan = asked.plan ?? planOfJob;
    const filters = { ...scopeFor(store, caller, { plan }), job, type };
    const range = {
      after: audit.resumeAfter(filters, after ?? 0),
      through: Math.min(head.seq, (before ?? Infinity) - 1),
    };
    const events: EventView[] = [];
    let bytes = 0;
    for await (const row of audit.scan(filters, range, after === undefined ? "DESC" : "ASC")) {
      bytes += row.context.length + (row.reason?.length ?? 0);
      if (events.push(JSON.parse(eventJson(row))) === limit || bytes > LIMITS.page_bytes) break;
    }
    const pruned_through = audit.prunedThrough(filters) || undefined;
    return { events: after === undefined ? events.reverse() : events, head, pruned_through };
  },

  "audit.verify": ({ store }, _, { head }) => verifyChain(store.db, head, store.audit.head),

  "audit.prune": ({ pruner }, _, { before, dry_run }) => pruner.prune(Date.parse(before), dry_run),
} satisfies Partial<Handlers>;
