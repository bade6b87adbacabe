import type { z } from "zod";
import type { Clock, Progress } from "../../sandbox/contract/outcome.ts";
import { parseOrThrow } from "../base/validation.ts";
import type { Core } from "../open.ts";
import type { Job } from "../store/tables/job.ts";
import type { Tool } from "../tools/tool.ts";
import type { Workbench } from "./attempt-files.ts";

/** The attempt that a `ctx` call belongs to. */
export interface Scope {
  readonly core: Core;
  readonly job: Job;
  readonly tool: Tool;
  /** Aborted when the attempt ends. */
  readonly signal: AbortSignal;
  /** Throws unless the tool is granted the workspace. */
  readonly workbench: Workbench;
  /** Set once a request has been sent whose response never came, or could not be read. */
  hasLostResponse: boolean;
  progress(progress: Progress): void;
}

export type Service = (scope: Scope, params: unknown, clock: Clock) => unknown;

export function service<Schema extends z.ZodType>(
  schema: Schema,
  serve: (scope: Scope, params: z.output<Schema>, clock: Clock) => unknown,
): Service {
  return (scope, params, clock) => serve(scope, parseOrThrow(schema, params), clock);
}

/** The tool reached for something that its manifest does not grant. */
export class GrantError extends Error {
  readonly code = "not_granted";
  readonly rule: string;

  constructor(rule: string, message: string) {
    super(message);
    this.rule = rule;
  }
}
