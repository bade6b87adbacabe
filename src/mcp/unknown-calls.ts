import { LIMITS } from "../../runtime/base/limits.ts";
import type { SessionApi } from "./api.ts";

/** The ids of the plan's `unknown` jobs whose call has not been run again since. */
export async function unrepeatedUnknownJobs(api: SessionApi, plan: string): Promise<string[]> {
  const limit = LIMITS.list_entries;
  const { jobs } = await api.call("job.list", { plan, state: "unknown", limit });
  if (jobs.length === 0) return [];
  const { events } = await api.call("events.list", { plan, type: "job.admitted", limit });
  const newestOfEachCall = new Set(new Map(events.map(({ context, job }) => [context.digest, job])).values());
  return jobs.filter(({ id, parent }) => !parent && newestOfEachCall.has(id)).map(({ id }) => id);
}
