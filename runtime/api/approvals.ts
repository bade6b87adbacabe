import { RequestError } from "../base/errors.ts";
import { resolveApproval } from "../jobs/cancel.ts";
import type { Core } from "../open.ts";
import { approveOperation } from "../plans/operations.ts";
import type { ValidParams } from "../protocol/methods.ts";
import type { LoggedEvent } from "../store/audit/audit-log.ts";
import type { Approval } from "../store/tables/approvals.ts";
import { approvalFor, type Caller, type Handlers, scopeFor, waitFor } from "./caller.ts";
import { approvalView } from "./views.ts";

function pendingFor(core: Core, caller: Caller, id: string): Approval {
  const approval = approvalFor(core, caller, id);
  const state =
    approval.state === "pending" && (approval.expires_ms ?? Infinity) <= Date.now()
      ? "expired"
      : approval.state;
  if (state !== "pending") throw new RequestError("conflict", `The approval ${id} is already ${state}.`);
  return approval;
}

type Verdict = Omit<ValidParams<"approval.decide">, "id">;

/** Calls are decided in one commit. A rollback or an apply is then carried out, and may fail by itself. */
async function decide(
  core: Core,
  caller: Caller,
  ids: string[],
  { decision, reason }: Verdict,
): Promise<void> {
  const operations = await core.store.commit(() => {
    const pending = ids.map((id) => pendingFor(core, caller, id));
    const later = pending.filter(({ kind }) => kind !== "call" && decision === "approve");
    for (const approval of pending.filter((it) => !later.includes(it))) {
      resolveApproval(core, approval, decision === "approve" ? "approved" : "denied", reason ?? null);
    }
    return later;
  });
  for (const approval of operations) await approveOperation(core, approval, reason ?? null);
}

/** Resolves with its plan when the approval is no longer pending, or at the end of the wait. */
function decided(core: Core, caller: Caller, id: string, wait_ms: number): string | Promise<string> {
  const { plan, state } = approvalFor(core, caller, id);
  if (state !== "pending") return plan;
  const isDecision = ({ row }: LoggedEvent): boolean =>
    row.plan === plan &&
    row.type.startsWith("approval.") &&
    row.type !== "approval.requested" &&
    JSON.parse(row.context).approval === id;
  const listen = (stop: () => void) => core.store.audit.listen((events) => events.some(isDecision) && stop());
  return waitFor(caller, wait_ms, listen).then(() => plan);
}

export const approvalHandlers = {
  "approval.list": (core, caller, { session, plan, ...query }) => {
    const { rows, next_cursor } = core.store.approvals.pending(
      scopeFor(core, caller, { session, plan }),
      query,
    );
    return { approvals: rows.map(approvalView), next_cursor };
  },

  "approval.get": async (core, caller, { id, wait_ms }) => {
    if (wait_ms) {
      const plan = await decided(core, caller, id, wait_ms);
      await core.stages.unlocked(plan);
      // All who wait for it wake together, and its input may be large.
      await caller.turn?.();
    }
    return approvalView(approvalFor(core, caller, id));
  },

  "approval.decide": async (core, caller, params) => {
    await decide(core, caller, [params.id], params);
    return approvalView(approvalFor(core, caller, params.id));
  },

  "approval.decide_many": async (core, caller, params) => {
    const ids = [...new Set(params.ids)];
    await decide(core, caller, ids, params);
    const views = ids.map((id) => approvalView({ ...approvalFor(core, caller, id), input: "null" }));
    return { approvals: views.map(({ input: _, ...rest }) => rest) };
  },
} satisfies Partial<Handlers>;
