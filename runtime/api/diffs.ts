import type { FileChange } from "../../sandbox/files/changes/changes.ts";
import { quote, RequestError } from "../base/errors.ts";
import { diffOf, patchOf } from "../plans/diff.ts";
import type { PlanChanges } from "../plans/plan-changes.ts";
import type { Plan } from "../store/tables/plans.ts";
import { isRequestTool } from "../tools/request-tool.ts";
import { type Caller, type Handlers, jobFor, livePlanFor, planFor } from "./caller.ts";
import type { Services } from "./services.ts";

async function changesFor(
  { store, tools, stages, processes, changes }: Services,
  caller: Caller,
  { id, job, revision }: { id: string; job?: string; revision?: number },
): Promise<{ plan: Plan; changes: PlanChanges; ofJob?: FileChange[] }> {
  await processes.catchUp(planFor(store, caller, id).id);
  const plan = planFor(store, caller, id);
  if (revision !== undefined) {
    const ofJob = await stages.changesOfRevision(livePlanFor(store, caller, id), revision);
    return { plan, ofJob: ofJob ?? [], changes: await changes.of(plan) };
  }
  if (job === undefined) return { plan, changes: await changes.of(plan) };
  const { plan: jobsPlan, tool } = jobFor(store, caller, job);
  if (jobsPlan !== id) throw new RequestError("not_found", `The plan ${id} has no job ${quote(job)}.`);
  if (plan.ended_ms !== null)
    throw new RequestError(
      "conflict",
      `The plan ${id} is ${plan.state}, and what each job changed is kept only while it is open. Ask for its whole diff.`,
    );
  const ofJob = isRequestTool(tools.find(tool))
    ? stages.changesAfter(plan, job)
    : stages.changesOfJob(plan, job);
  return { plan, ofJob: (await ofJob) ?? [], changes: await changes.of(plan) };
}

/** A plan's end removes its stage, and an expiry its undo data. A read that they overtake starts again, and finds what is left. */
const againIfOvertaken = <Result>(read: () => Promise<Result>): Promise<Result> =>
  read().catch((error: NodeJS.ErrnoException) => (error.code === "ENOENT" ? read() : Promise.reject(error)));

export const diffHandlers = {
  "plan.diff": (services, caller, { path, paths = [], fold, context, patch_files, ...subject }) =>
    againIfOvertaken(async () => {
      const { plan, changes, ofJob } = await changesFor(services, caller, subject);
      const conflicts = ofJob ? [] : await services.transfers.conflictsOf(plan, changes.fileChanges);
      const named = path === undefined ? paths : [path, ...paths];
      return diffOf(changes, { paths: named, fold, context, patch_files, ofJob, conflicts });
    }),

  "plan.patch": (services, caller, { id, job, revision, ...query }) =>
    againIfOvertaken(async () => {
      const { changes, ofJob } = await changesFor(services, caller, { id, job, revision });
      return patchOf(changes, { ...query, ofJob });
    }),
} satisfies Partial<Handlers>;
