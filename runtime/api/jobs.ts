import { LIMITS } from "../base/limits.ts";
import type { JobControl } from "../jobs/job-control.ts";
import { isOver, type Wait } from "../jobs/waiters.ts";
import { originIn } from "../protocol/origin.ts";
import type { Job } from "../store/tables/job.ts";
import { type Caller, type Handlers, jobFor, planFor, scopeFor } from "./caller.ts";
import { jobView } from "./views.ts";

async function waited(
  runtime: JobControl,
  caller: Caller,
  job: Job,
  until: Wait["until"],
  wait_ms?: number,
): Promise<Job> {
  if (wait_ms === 0 || isOver(job, until)) return job;
  const latest = await runtime.wait(job, { until, wait_ms, callerWaits: caller.waits });
  // All who wait for a job wake together, so large answers are made one after another.
  const isLarge = latest.input.length + (latest.output?.length ?? 0) > LIMITS.small_answer_bytes;
  if (isLarge) await caller.roomForLargeAnswer?.();
  return latest;
}

export const jobHandlers = {
  "job.submit": async ({ store, runtime, mcpServers }, caller, params) => {
    const discovery = mcpServers.discovered(params.tool);
    // A needless `await` would let the next request of a batch reach the store first.
    if (discovery) await discovery;
    const { tool, input, step, idempotency_key } = params;
    const call = { tool, input, step, idempotency_key, origin: originIn(params) };
    const recorded = await runtime.execute(planFor(store, caller, params.plan), call);
    const isNew = "state" in recorded;
    if (!isNew) await caller.roomForLargeAnswer?.();
    // Later changes in the same commit may have moved it on.
    const job = isNew && recorded.ended_ms !== null ? recorded : jobFor(store, caller, recorded.id);
    return jobView(await waited(runtime, caller, job, "ended or parked", params.wait_ms));
  },

  "job.get": async ({ store, runtime }, caller, { id, wait_ms = 0, brief }) => {
    const job = await waited(runtime, caller, jobFor(store, caller, id), "ended", wait_ms);
    return { ...jobView(job), input: brief ? undefined : JSON.parse(job.input) };
  },

  "job.cancel": async ({ store, runtime }, caller, { id, wait_ms }) => {
    const known = jobFor(store, caller, id);
    if (known.ended_ms !== null) return jobView(known);
    await store.commit((tx) => {
      const job = tx.jobs.open.get(id);
      const by = caller.session === undefined ? "operator" : "agent";
      if (job) runtime.cancel(tx, job, `The job was cancelled by the ${by}.`);
    });
    if (!store.jobs.open.get(id)) await caller.roomForLargeAnswer?.();
    return jobView(await waited(runtime, caller, jobFor(store, caller, id), "ended", wait_ms));
  },

  "job.list": async ({ store }, caller, { session, plan, state, parent, ...query }) => {
    const { rows, next_cursor } = await store.jobs.list(
      { ...scopeFor(store, caller, { session, plan }), state, parent },
      query,
    );
    return { jobs: rows.map(jobView), next_cursor };
  },
} satisfies Partial<Handlers>;
