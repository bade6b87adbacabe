// What becomes of a job that waits, once someone decides. All of these run inside a commit.
import { closeApproval } from "../gate/approvals.ts";
import type { Core } from "../open.ts";
import type { Approval } from "../store/tables/approvals.ts";
import type { Job } from "../store/tables/job.ts";
import { end, refuse, subjectOf } from "./transitions.ts";

export function resolveApproval(
  core: Core,
  pending: Approval,
  state: "approved" | "denied" | "expired",
  reason: string | null,
): Approval {
  const approval = closeApproval(core, pending, state, reason);
  const job = core.store.jobs.open.get(approval.job ?? "");
  if (!job) return approval;
  if (state === "approved") core.runtime._enforceCapabilities(job);
  else {
    const message =
      state === "denied"
        ? `The operator denied this call${reason ? `: ${reason}` : "."} Do not send it again as it is.`
        : "Nobody decided on this call before its approval expired. Call again to ask again.";
    refuse(core, job, { verdict: "deny", code: `approval_${state}`, rule: "approval", message });
  }
  return approval;
}

export function expireApprovals(core: Core): void {
  for (const id of core.store.approvals.dueToExpire(Date.now())) {
    const approval = core.store.approvals.find(id);
    if (approval?.state === "pending") resolveApproval(core, approval, "expired", null);
  }
}

/** A running job ends when its attempt has been stopped and charged; any other ends here. */
export function cancelJob(core: Core, job: Job, reason: string): void {
  const { store } = core;
  if (job.state !== "running") {
    const approval = store.approvals.find(job.approval ?? "");
    if (approval?.state === "pending") closeApproval(core, approval, "withdrawn", reason);
    end(core, job, "cancelled", { code: "cancelled", message: reason });
  } else if (job.cancel_reason === null) {
    store.jobs.save({ ...job, cancel_reason: reason });
    store.audit.append("job.cancelling", subjectOf(job), { reason, context: { tool: job.tool } });
    store.afterCommit(() => core.runtime.stop(job.id, { code: "cancelled", message: reason }));
  }
}
