import { RequestError } from "../base/errors.ts";
import { activitySince, minuteOf, updateActivity } from "../reports/activity.ts";
import { reportSince } from "../reports/report.ts";
import { searchLog } from "../reports/search.ts";
import { subjectOfJob } from "../store/tables/job.ts";
import { type Handlers, jobFor, planFor } from "./caller.ts";
import { newLink } from "./login-links.ts";
import { jobView } from "./views.ts";

export const supervisionHandlers = {
  "ui.link": ({ store }) => newLink(store),

  "ui.sign_out": ({ store }) =>
    store.commit((tx) => {
      tx.logins.removeAll();
      tx.audit.append("ui.signed_out", {}, { context: { all: true } });
      return {};
    }),

  "activity.get": async ({ store }, _, { since }) => {
    await updateActivity(store);
    return activitySince(store, minuteOf(since));
  },

  "activity.report": async (services, _, { since }) => {
    const { store, config, policies, standings, changes, transfers, mcpServers } = services;
    await updateActivity(store);
    const [unrestored, servers] = [transfers.unrestored, mcpServers.status()];
    return reportSince({ store, config, policies, standings, changes, unrestored, servers }, minuteOf(since));
  },

  "running_job.list": ({ store }, _, { limit }) => {
    const running = store.jobs.open.where(({ state }) => state === "running");
    running.sort((a, b) => a.created_ms - b.created_ms);
    return { jobs: running.slice(0, limit).map(jobView) };
  },

  "unknown_job.list": async ({ store }, caller, query) => {
    if (store.sessions.totals().unknown > 0) await updateActivity(store);
    const { rows, ...rest } = store.activity.unknownJobs(query);
    return { jobs: rows.map(({ job }) => jobView(jobFor(store, caller, job))), ...rest };
  },

  "unknown_job.resolve": async ({ store }, caller, { id, verdict, reason }) => {
    await updateActivity(store);
    return store.commit((tx) => {
      const job = jobFor(store, caller, id);
      if (!store.activity.awaitsVerdict(id)) {
        const why = job.state === "unknown" ? "has had its verdict" : `is ${job.state}, and needs no verdict`;
        throw new RequestError("conflict", `The job ${id} ${why}.`);
      }
      tx.activity.noteVerdict(id);
      tx.audit.append("job.resolved", subjectOfJob(job), { reason, context: { tool: job.tool, verdict } });
      return jobView(job);
    });
  },

  "plan_profile.show": ({ store, policies }, caller, { id }) =>
    policies.of(planFor(store, caller, id)).profile,

  "audit.search": ({ store, tools }, _, query) => searchLog(store, tools, query),
} satisfies Partial<Handlers>;
