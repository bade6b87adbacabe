// Rollback and apply at the gate. Each is prepared, then cleared, then done, under the plan's lock.

import { type ErrorKind, RequestError } from "../base/errors.ts";
import { closeApproval, requestApproval } from "../gate/approvals.ts";
import type { Core } from "../open.ts";
import type { Question, Refusal } from "../policy/facts.ts";
import type { Approval } from "../store/tables/approvals.ts";
import type { Plan } from "../store/tables/plans.ts";
import { prepareApply } from "./apply.ts";
import { releasePlan, subjectOfPlan } from "./plans.ts";
import { prepareRollback } from "./rollback.ts";

export type Operation =
  { kind: "apply"; digest?: string | undefined } | { kind: "rollback"; checkpoint: string };

/** Who stands behind an operation. The operator's own call is its approval. */
export type Authority = "agent" | "operator" | { approval: string; reason: string | null };

export interface Prepared {
  /** Names exactly what would be done. An approval holds for nothing else. */
  covers: string;
  /** Why it may not be done unless a person has seen it, whatever the profile allows. */
  needsPerson?: Question | undefined;
  /** What an approver is shown. */
  describe(): Promise<object>;
  /** Inside the commit that clears it. */
  begin(): void;
  finish?(): Promise<void>;
}

const CHANGED: Question = {
  rule: "approval.covers",
  message: "The plan's changes are no longer those that were approved, so this asks again.",
};

/** Resolves with the approval that the operation waits for, or with nothing once it is done. */
export async function operate(
  core: Core,
  planId: string,
  operation: Operation,
  authority: Authority,
): Promise<Approval | undefined> {
  const { store, stages } = core;
  const waitsFor = await stages.exclusively(planId, async () => {
    const plan = assertReady(core, planId);
    const prepared = await (operation.kind === "apply"
      ? prepareApply(core, plan, operation.digest)
      : prepareRollback(core, plan, operation.checkpoint));
    const shown = authority === "operator" ? "" : JSON.stringify(await prepared.describe());
    const verdict = await store.commit(() =>
      clear(core, assertReady(core, planId), { operation, authority, prepared, shown }),
    );
    if (verdict instanceof RequestError) throw verdict;
    if (!verdict) await prepared.finish?.();
    return verdict;
  });
  const plan = store.plans.get(planId);
  if (plan.ended_ms !== null) await releasePlan(core, plan);
  return waitsFor;
}

function assertReady({ store }: Core, id: string): Plan {
  const plan = store.plans.get(id);
  if (plan.ended_ms !== null) throw new RequestError("conflict", `The plan ${id} is ${plan.state}.`);
  const [writing] = store.jobs.open.where(
    (job) => job.plan === id && job.writes === 1 && job.state === "running",
  );
  if (writing)
    throw new RequestError(
      "conflict",
      `The job ${writing.id} is still changing the plan's files. Wait for it, or cancel it.`,
    );
  return plan;
}

interface Request {
  operation: Operation;
  authority: Authority;
  prepared: Prepared;
  shown: string;
}

/** Inside a commit. Begins the operation, or returns its refusal or the approval that it needs. */
function clear(
  core: Core,
  plan: Plan,
  { operation: { kind }, authority, prepared, shown }: Request,
): Approval | RequestError | undefined {
  const { store } = core;
  const { covers, needsPerson } = prepared;
  const tool = `plan.${kind}`;
  const pending = store.approvals.pendingOperation(plan.id, kind);
  const isApproved = typeof authority === "object";
  if (isApproved && pending?.id !== authority.approval)
    throw new RequestError("conflict", `The approval ${authority.approval} is no longer pending.`);
  if (authority === "agent" && (plan.state === "paused" || store.settings.isPaused)) {
    throw new RequestError("conflict", "The operator has paused this plan. Try again when it is resumed.");
  }

  const decision = core.policies.of(plan).decideOperation(
    kind,
    {
      tool_jobs: 0,
      tool_successes: 0,
      applied_plans: store.trackRecords.appliedPlans(plan.project),
      changed_files: plan.changed_files,
      breaker_open: authority === "agent" && store.sessions.get(plan.session).breaker_open === 1,
    },
    authority !== "agent",
  );
  const deny = ({ rule: guard_name, message: reason, code }: Refusal, error: ErrorKind): RequestError => {
    store.audit.append(`plan.${kind}_denied`, subjectOfPlan(plan), {
      guard_name,
      result: "denied",
      reason,
      context: { tool, code },
    });
    return new RequestError(error, `${code}: ${reason}`);
  };
  if (decision.verdict === "deny") return deny(decision, "forbidden");
  if (needsPerson && authority === "agent" && decision.verdict === "allow") {
    const message = `${needsPerson.message} Nothing was done. Roll back, read them and redo the work, or leave the apply to a person.`;
    return deny({ ...needsPerson, code: needsPerson.rule, message }, "conflict");
  }

  const { confidence, factors } = decision;
  const context = { tool, covers, confidence, factors };
  if (decision.verdict === "ask" && pending?.covers === covers) return pending;
  if (pending && isApproved) closeApproval(core, pending, "approved", authority.reason);
  else if (pending) closeApproval(core, pending, "withdrawn", `A later ${kind} took its place.`);
  if (kind === "apply" && plan.phase === "execute") {
    store.plans.update(plan.id, { phase: "apply" });
    store.audit.append("plan.phase_changed", subjectOfPlan(plan), {
      context: { phase: "apply", confidence, factors },
    });
  }
  if (decision.verdict === "ask" || (isApproved && pending?.covers !== covers)) {
    const questions = (decision.verdict === "ask" ? decision.questions : [CHANGED]).concat(needsPerson ?? []);
    return requestApproval(
      core,
      plan,
      { kind, job: null, tool, input: shown, covers, cost: 0 },
      { questions, confidence, factors },
      context,
    );
  }

  const guard_name = authority === "operator" ? "operator" : decision.rule;
  store.audit.append(`plan.${kind}_admitted`, subjectOfPlan(plan), {
    guard_name,
    result: "allowed",
    context,
  });
  prepared.begin();
  return undefined;
}

/** Carries out the rollback or apply that an approval was asked for. If that fails, the approval stays pending. */
export async function approveOperation(
  core: Core,
  { id, plan, kind, input }: Approval,
  reason: string | null,
): Promise<void> {
  const { checkpoint } = JSON.parse(input) as { checkpoint: string };
  await operate(core, plan, kind === "apply" ? { kind } : { kind: "rollback", checkpoint }, {
    approval: id,
    reason,
  });
}
