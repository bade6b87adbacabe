import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { subjectOf } from "../jobs/transitions.ts";
import { matcherOf } from "../protocol/event-filter.ts";
import type { EventView } from "../protocol/shapes.ts";
import { activitySince, catchUp, minuteOf } from "../reports/activity.ts";
import { reportSince } from "../reports/report.ts";
import { eventJson } from "../store/audit/chain.ts";
import { type Handlers, jobFor, planFor } from "./caller.ts";
import { newLink } from "./login-links.ts";
import { jobView } from "./views.ts";

export const supervisionHandlers = {
  "ui.link": newLink,

  "ui.sign_out": ({ store }) =>
    store.commit(() => {
      store.logins.removeAll();
      store.audit.append("ui.signed_out", {}, { context: { all: true } });
      return {};
    }),

  "activity.get": async (core, _, { since }) => {
    await catchUp(core);
    return activitySince(core, minuteOf(since));
  },

  "activity.report": async (core, _, { since }) => {
    await catchUp(core);
    return reportSince(core, minuteOf(since));
  },

  "running_job.list": ({ store }, _, { limit }) => {
    const running = store.jobs.open.where(({ state }) => state === "running");
    running.sort((a, b) => a.created_ms - b.created_ms);
    return { jobs: running.slice(0, limit).map(jobView) };
  },

  "unknown_job.list": async (core, caller, query) => {
    if (core.store.sessions.totals().unknown > 0) await catchUp(core);
    const { rows, ...rest } = core.store.activity.unknownJobs(query);
    return { jobs: rows.map(({ job }) => jobView(jobFor(core, caller, job))), ...rest };
  },

  "unknown_job.resolve": async (core, caller, { id, verdict, reason }) => {
    const { store } = core;
    await catchUp(core);
    return store.commit(() => {
      const job = jobFor(core, caller, id);
      if (!store.activity.awaitsVerdict(id)) {
        const why = job.state === "unknown" ? "has had its verdict" : `is ${job.state}, and needs no verdict`;
        throw new RequestError("conflict", `The job ${id} ${why}.`);
      }
      store.activity.settle(id);
      store.audit.append("job.resolved", subjectOf(job), { reason, context: { tool: job.tool, verdict } });
      return jobView(job);
    });
  },

  "plan_profile.show": (core, caller, { id }) => core.policies.of(planFor(core, caller, id)).profile,

  "audit.search": async ({ store: { audit } }, _, { cursor = Infinity, limit, ...filter }) => {
    const through = Math.min(audit.head.seq, cursor - 1);
    const after = Math.max(0, through - LIMITS.searched_events);
    const matches = matcherOf(filter);
    const events: EventView[] = [];
    let bytes = 0;
    for await (const row of audit.scan({ session: filter.session }, { after, through }, "DESC")) {
      if (!matches(row)) continue;
      const json = eventJson(row);
      bytes += json.length;
      if (events.push(JSON.parse(json)) === limit || bytes > LIMITS.page_bytes)
        return { events, next_cursor: row.seq > 1 ? row.seq : undefined };
    }
    return { events, next_cursor: after > 0 ? after + 1 : undefined };
  },
} satisfies Partial<Handlers>;
