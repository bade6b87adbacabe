import type { Permit } from "../../sandbox/contract/permit.ts";
import type { JobControl } from "../jobs/job-control.ts";
import type { Job } from "../store/tables/job.ts";
import type { LoadedTool } from "../tools/tool.ts";

/** One run of a tool for a job. */
export interface Attempt {
  readonly job: Job;
  readonly tool: LoadedTool;
  readonly started_ms: number;
  /** Revoking it stops the attempt. */
  readonly permit: Permit;
  /** For the attempt's nested calls. */
  readonly runtime: JobControl;
}
