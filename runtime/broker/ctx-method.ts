import type { z } from "zod";
import type { Clock, Progress } from "../../sandbox/contract/outcome.ts";
import { parseOrThrow } from "../base/validation.ts";
import type { PlanJail } from "../jails/plan-jail.ts";
import type { Attempt } from "./attempt.ts";
import type { AttemptFiles } from "./attempt-files.ts";

/** The attempt that a `ctx` call belongs to. */
export interface AttemptScope extends Attempt {
  /** Aborted when the attempt ends. */
  readonly signal: AbortSignal;
  /** Throws unless the tool is granted the workspace. */
  readonly files: AttemptFiles;
  /** Set once a request has been sent whose response never came, or could not be read. */
  hasLostResponse: boolean;
  /** The plan's jail. */
  readonly jail: PlanJail;
  progress(progress: Progress): void;
  /** Runs `undo` if the attempt fails, before its file changes are taken back. */
  onFailure(undo: () => Promise<void>): void;
}

/** The daemon's side of one function of `ctx`. */
export type CtxMethod = (scope: AttemptScope, params: unknown, clock: Clock) => unknown;

export function ctxMethod<Schema extends z.ZodType>(
  schema: Schema,
  serve: (scope: AttemptScope, params: z.output<Schema>, clock: Clock) => unknown,
): CtxMethod {
  return (scope, params, clock) => serve(scope, parseOrThrow(schema, params), clock);
}
