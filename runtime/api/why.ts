// Why the gate decided as it did in one event, and what another profile would have decided there.
import type { Target } from "../../sandbox/net/hosts.ts";
import { RequestError } from "../base/errors.ts";
import type { DecisionRecord } from "../gate/decision-record.ts";
import { notAllowedCause } from "../gate/host-approvals.ts";
import type { RefusedOperationRecord } from "../gate/operation-gate.ts";
import { reachedPolicy, replayCall, replayHost, replayOperation } from "../gate/replay.ts";
import type { ToolFacts } from "../policy/facts.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { Policy } from "../policy/policy.ts";
import { decisionIn } from "../protocol/decisions.ts";
import { EVENTS } from "../protocol/events.ts";
import type { ValidParams } from "../protocol/methods.ts";
import type { DecisionView, EventView } from "../protocol/shapes.ts";
import type { EventFilters } from "../store/audit/audit-log.ts";
import { type EventRow, eventJson } from "../store/audit/chain.ts";
import type { Store } from "../store/store.ts";
import { type Caller, type Handlers, jobFor } from "./caller.ts";
import { decisionView } from "./views.ts";

const eventOf = (row: EventRow): EventView => JSON.parse(eventJson(row));

async function latest(
  { audit }: Store,
  filters: EventFilters,
  range: { after: number; through: number },
  isWanted: (row: EventRow) => unknown = () => true,
): Promise<EventView | undefined> {
  for await (const row of audit.scan(filters, range, "DESC")) if (isWanted(row)) return eventOf(row);
  return undefined;
}

/** For a job, it is the last refusal or decision of the gate. */
async function decidingEvent(
  store: Store,
  caller: Caller,
  asked: ValidParams<"policy.why">,
): Promise<EventView> {
  const { head } = store.audit;
  if (asked.job !== undefined && asked.event === undefined) {
    const { id: job, plan } = jobFor(store, caller, asked.job);
    const decides = ({ type }: EventRow) => EVENTS[type].verdict ?? EVENTS[type].countsAs === "refusal";
    const event = await latest(store, { plan, job }, { after: 0, through: head.seq }, decides);
    if (!event) throw new RequestError("not_found", `The events of ${job} have been pruned.`);
    return event;
  }
  if (asked.event === undefined || asked.job !== undefined)
    throw new RequestError("invalid_params", "Name either a job or an event.");
  const event = await latest(store, {}, { after: asked.event - 1, through: asked.event });
  if (!event)
    throw new RequestError("not_found", `There is no event ${asked.event}. It may have been pruned.`);
  return event;
}

/** The gate's own decision on a call that a person then denied, or left to expire. */
function questionBefore(store: Store, { type, guard_name, plan, job, seq }: EventView) {
  if (type !== "job.denied" || guard_name !== "approval") return undefined;
  return latest(store, { plan, job, type: "approval.requested" }, { after: 0, through: seq });
}

/** The other decision, or why there is none. */
function replay(store: Store, policy: Policy, event: EventView): DecisionView | string {
  const { type, reason, context } = event;
  if (type === "ctx.denied") return "This was refused while the tool ran, and the gate had no part in it.";
  if (type === "host.refused") {
    const target = context as unknown as Target;
    if (reason !== notAllowedCause(target))
      return "The address that the host leads to was refused, not the host.";
    const { confidence: _, factors: __, ...view } = decisionView(replayHost(policy, target));
    return view;
  }
  if (type === "plan.apply_denied" || type === "plan.rollback_denied") {
    if (!context.counts)
      return "An older version of Toolward recorded this, without the counts that a replay needs.";
    const kind = type === "plan.apply_denied" ? "apply" : "rollback";
    return decisionView(replayOperation(policy, kind, context as unknown as RefusedOperationRecord));
  }
  const job = store.jobs.find(event.job ?? "");
  const record = context as unknown as DecisionRecord;
  if (!job || !record.digest) return "Only a call, or a refused apply, rollback or host, can be replayed.";
  if (!reachedPolicy(record)) return "This was refused before the profile was asked.";
  const decision = replayCall(policy, store.snapshots.get<ToolFacts>(record.tool_version), job, record);
  return decision
    ? decisionView(decision)
    : "A rule of that profile reads the input, which was not kept whole.";
}

export const whyHandlers = {
  "policy.why": async ({ store, policies }, caller, params) => {
    const other =
      params.profile === undefined ? undefined : resolveProfile(params.profile, store.profiles.definitions);
    const event = await decidingEvent(store, caller, params);
    const was = decisionIn(event);
    if (!was)
      throw new RequestError(
        "invalid_params",
        `The event ${event.seq} is ${event.type}, which is no decision.`,
      );
    const question = await questionBefore(store, event);
    const plan = store.plans.find(event.plan ?? "");
    const job = store.jobs.find(event.job ?? "");
    const replayed =
      other &&
      (plan
        ? replay(store, policies.withProfile(other, plan), question ?? event)
        : "No plan, and so no profile, had a part in this.");
    return {
      event,
      profile: plan ? policies.of(plan).profile.name : null,
      input: job && JSON.parse(job.input),
      was,
      asked: question && decisionIn(question),
      ...(typeof replayed === "string" ? { not_replayed: replayed } : { would_be: replayed }),
    };
  },
} satisfies Partial<Handlers>;
