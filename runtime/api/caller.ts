// Who is asking, and what they may see.

import { quote, RequestError } from "../base/errors.ts";
import type { CallerWaits } from "../jobs/waiters.ts";
import type { MethodName, Result, ValidParams } from "../protocol/methods.ts";
import type { EventFilters } from "../store/audit/audit-log.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import type { Job } from "../store/tables/job.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Session } from "../store/tables/sessions.ts";
import type { Services } from "./services.ts";

export interface Caller {
  /** Undefined for the operator. */
  readonly session: string | undefined;
  readonly waits: CallerWaits;
  /** Resolves when there is time and room for one large answer. Rejects if the caller has gone. */
  roomForLargeAnswer?(): Promise<void>;
  subscribe(filters: EventFilters, after: number): void;
}

export type Handler<Name extends MethodName> = (
  services: Services,
  caller: Caller,
  params: ValidParams<Name>,
) => Result<Name> | Promise<Result<Name>>;

export type Handlers = { [Name in MethodName]: Handler<Name> };

/** Another session's things are answered as if they did not exist. */
function visible<Thing>(
  caller: Caller,
  kind: string,
  id: string,
  thing: Thing | undefined,
  owner?: string,
): Thing {
  if (thing && (caller.session === undefined || caller.session === owner)) return thing;
  throw new RequestError("not_found", `There is no ${kind} ${quote(id)}.`);
}

export function sessionFor(store: Store, caller: Caller, id = caller.session): Session {
  if (id === undefined)
    throw new RequestError("invalid_params", "Name the session: the operator has none of its own.");
  return visible(caller, "session", id, store.sessions.find(id), id);
}

export function planFor(store: Store, caller: Caller, id: string): Plan {
  const plan = store.plans.find(id);
  return visible(caller, "plan", id, plan, plan?.session);
}

export function livePlanFor(store: Store, caller: Caller, id: string): Plan {
  const plan = planFor(store, caller, id);
  if (plan.ended_ms !== null) throw new RequestError("conflict", `The plan ${id} is ${plan.state}.`);
  return plan;
}

export function jobFor(store: Store, caller: Caller, id: string): Job {
  const job = store.jobs.find(id);
  return visible(caller, "job", id, job, job?.session);
}

export function approvalFor(store: Store, caller: Caller, id: string): Approval {
  const approval = store.approvals.find(id);
  return visible(caller, "approval", id, approval, approval?.session);
}

/** The filters of a list, narrowed to what the caller may see. */
export function scopeFor(
  store: Store,
  caller: Caller,
  asked: { session?: string; plan?: string },
): { session?: string; plan?: string } {
  return {
    session: asked.session === undefined ? caller.session : sessionFor(store, caller, asked.session).id,
    plan: asked.plan === undefined ? undefined : planFor(store, caller, asked.plan).id,
  };
}

/** Resolves when the listener says stop, the time is up or the caller has gone. `listen` returns the way to end it. */
export async function waitFor(
  { waits }: Caller,
  wait_ms: number,
  listen: (stop: () => void) => () => void,
): Promise<void> {
  const { promise, resolve: stop } = Promise.withResolvers<void>();
  const timer = setTimeout(stop, wait_ms);
  const unlisten = listen(stop);
  waits.add(stop);
  await promise;
  waits.delete(stop);
  clearTimeout(timer);
  unlisten();
}
