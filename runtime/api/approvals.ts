import { type Fault, RequestError } from "../base/errors.ts";
import { addApprovedHosts } from "../gate/host-approvals.ts";
import type { Outcome } from "../protocol/approval-outcomes.ts";
import { EVENTS } from "../protocol/events.ts";
import type { ValidParams } from "../protocol/methods.ts";
import type { LoggedEvent } from "../store/audit/audit-log.ts";
import type { Store } from "../store/store.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { carryOut, failedOutcome, outcomeOfDecision } from "./approval-outcomes.ts";
import { approvalFor, type Caller, type Handlers, scopeFor, waitFor } from "./caller.ts";
import { approveAndRemember, type Remembered } from "./remember.ts";
import type { Services } from "./services.ts";
import { approvalView } from "./views.ts";

const DENIAL_NOT_REMEMBERED: Fault = {
  path: ["remember"],
  message:
    "a denial cannot be remembered. Nothing was decided. To refuse a tool for good, put it on the profile's denylist.",
};

function pendingFor(store: Store, caller: Caller, id: string): Approval {
  const approval = approvalFor(store, caller, id);
  const state =
    approval.state === "pending" && (approval.expires_ms ?? Infinity) <= Date.now()
      ? "expired"
      : approval.state;
  if (state !== "pending") throw new RequestError("conflict", `The approval ${id} is already ${state}.`);
  return approval;
}

type Verdict = Omit<ValidParams<"approval.decide">, "id">;

type Parts = Pick<Services, "store" | "tools" | "runtime" | "operations" | "jails">;

type Decided = Pick<Remembered, "outcomes"> & Partial<Remembered>;

const resultOf = ({ outcomes, grants }: Decided, id: string) => ({
  outcome: outcomes.get(id) as Outcome,
  grant: grants?.get(id),
});

/** Calls and hosts are decided in one commit. A rollback or an apply is then carried out, and may fail by itself. */
async function decide(
  parts: Parts,
  caller: Caller,
  ids: string[],
  { decision, reason, remember }: Verdict,
  keepsGoing = false,
): Promise<Decided> {
  const { store, runtime, operations, jails } = parts;
  const findPending = (): Approval[] => ids.map((id) => pendingFor(store, caller, id));
  if (remember && decision === "deny") throw RequestError.invalid([DENIAL_NOT_REMEMBERED]);
  if (remember) return approveAndRemember(parts, findPending, remember, reason ?? null);

  const outcomes = new Map<string, Outcome>();
  const { later, hosts } = await store.commit((tx) => {
    const pending = findPending();
    const approved = decision === "approve" ? pending : [];
    const later = approved.filter(({ kind }) => kind === "apply" || kind === "rollback");
    const hosts = approved.filter(({ kind }) => kind === "host");
    for (const approval of pending.filter((it) => !later.includes(it))) {
      runtime.decide(tx, approval, decision === "approve" ? "approved" : "denied", reason ?? null);
      outcomes.set(approval.id, outcomeOfDecision(tx, approval, decision));
    }
    addApprovedHosts(tx, hosts);
    return { later, hosts };
  });
  for (const session of new Set(hosts.map((approval) => approval.session)))
    await jails.applyNewHosts(session);
  for (const approval of later) {
    const outcome = carryOut(operations, approval, reason ?? null);
    outcomes.set(approval.id, await (keepsGoing ? outcome.catch(failedOutcome) : outcome));
  }
  return { outcomes };
}

/** Resolves with its plan when the approval is no longer pending, or at the end of the wait. */
async function decided(store: Store, caller: Caller, id: string, wait_ms: number): Promise<string> {
  const { plan, state } = approvalFor(store, caller, id);
  if (state !== "pending") return plan;
  const isDecision = ({ row }: LoggedEvent): boolean =>
    row.plan === plan && EVENTS[row.type].ends === "approval" && JSON.parse(row.context).approval === id;
  const listen = (stop: () => void) => store.audit.listen((events) => events.some(isDecision) && stop());
  await waitFor(caller, wait_ms, listen);
  return plan;
}

export const approvalHandlers = {
  "approval.list": ({ store, tools }, caller, { session, plan, ...query }) => {
    const { rows, next_cursor } = store.approvals.pending(scopeFor(store, caller, { session, plan }), query);
    return { approvals: rows.map((row) => approvalView({ store, tools }, row)), next_cursor };
  },

  "approval.get": async ({ store, tools, stages }, caller, { id, wait_ms }) => {
    if (wait_ms) {
      const plan = await decided(store, caller, id, wait_ms);
      await stages.lock.released(plan);
      // All who wait for it wake together, and its input may be large.
      await caller.roomForLargeAnswer?.();
    }
    return approvalView({ store, tools }, approvalFor(store, caller, id));
  },

  "approval.decide": async (parts, caller, params) => {
    const all = await decide(parts, caller, [params.id], params);
    const view = approvalView(parts, approvalFor(parts.store, caller, params.id));
    return { ...view, ...resultOf(all, params.id), also_answered: all.also_answered };
  },

  "approval.decide_many": async (parts, caller, params) => {
    const ids = [...new Set(params.ids)];
    const all = await decide(parts, caller, ids, params, params.keep_going);
    const views = ids.map((id) =>
      approvalView(parts, { ...approvalFor(parts.store, caller, id), input: "null" }),
    );
    return {
      approvals: views.map(({ input: _, ...view }) => ({ ...view, ...resultOf(all, view.id) })),
      also_answered: all.also_answered,
    };
  },
} satisfies Partial<Handlers>;
