import type { FetchInit } from "../../contract/fetch-api.ts";
import { currentJob, followJobs } from "../current-job.ts";

const NO_JOB = "fetch was called by code that belongs to no job. Use ctx.fetch there.";

/** Gives the isolate a `fetch`, which is the current job's `ctx.fetch` with a standard response. */
export function installFetch(): void {
  followJobs();
  Object.assign(globalThis, {
    async fetch(input: string | URL | Request, init?: FetchInit): Promise<Response> {
      const job = currentJob();
      if (!job) throw new TypeError(NO_JOB);
      return await job.fetch(new Request(input, init as RequestInit));
    },
  });
}
