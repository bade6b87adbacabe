import { LIMITS } from "../base/limits.ts";
import { cancelJob } from "../jobs/cancel.ts";
import type { Wait } from "../jobs/waiters.ts";
import type { Core } from "../open.ts";
import type { Job } from "../store/tables/job.ts";
import { type Caller, type Handlers, jobFor, planFor, scopeFor } from "./caller.ts";
import { jobView } from "./views.ts";

/** All who wait for a job wake together, so large answers are made in turn. */
function waited(core: Core, caller: Caller, job: Job, until: Wait["until"], wait_ms?: number) {
  const waiting = core.waiters.wait(job, { until, wait_ms, patience: caller.patience });
  if (!(waiting instanceof Promise)) return waiting;
  return waiting.then((latest) => {
    const isLarge = latest.input.length + (latest.output?.length ?? 0) > LIMITS.small_answer_bytes;
    return isLarge && caller.turn ? caller.turn().then(() => latest) : latest;
  });
}

export const jobHandlers = {
  "job.submit": async (core, caller, params) => {
    const discovery = core.upstreams.discovered(params.tool);
    if (discovery) await discovery;
    const recorded = await core.runtime.execute(planFor(core, caller, params.plan), params);
    const isNew = "state" in recorded;
    if (!isNew) await caller.turn?.();
    // Later changes in the same commit may have moved it on.
    const job = isNew && recorded.ended_ms !== null ? recorded : jobFor(core, caller, recorded.id);
    return jobView(await waited(core, caller, job, "ended or parked", params.wait_ms));
  },

  "job.get": async (core, caller, { id, wait_ms = 0, brief }) => {
    const job = await waited(core, caller, jobFor(core, caller, id), "ended", wait_ms);
    return { ...jobView(job), input: brief ? undefined : JSON.parse(job.input) };
  },

  "job.cancel": async (core, caller, { id, wait_ms }) => {
    const known = jobFor(core, caller, id);
    if (known.ended_ms !== null) return jobView(known);
    await core.store.commit(() => {
      const job = core.store.jobs.open.get(id);
      const by = caller.session === undefined ? "operator" : "agent";
      if (job) cancelJob(core, job, `The job was cancelled by the ${by}.`);
    });
    if (!core.store.jobs.open.get(id)) await caller.turn?.();
    return jobView(await waited(core, caller, jobFor(core, caller, id), "ended", wait_ms));
  },

  "job.list": async (core, caller, { session, plan, state, parent, ...query }) => {
    const { rows, next_cursor } = await core.store.jobs.list(
      { ...scopeFor(core, caller, { session, plan }), state, parent },
      query,
    );
    return { jobs: rows.map(jobView), next_cursor };
  },
} satisfies Partial<Handlers>;
