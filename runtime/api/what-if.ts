// What the gate would decide on a call, and what another profile would have decided. Neither runs or records anything.
import { LRUCache } from "lru-cache";
import { RequestError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { DecisionRecord } from "../gate/decision-record.ts";
import { EXPLAINED_JOB } from "../gate/judge.ts";
import { grantReason } from "../gate/operator-grants.ts";
import { reachedPolicy, replayCall } from "../gate/replay.ts";
import { decidingGrant } from "../gate/ruling.ts";
import { newJob } from "../jobs/new-job.ts";
import type { ToolFacts } from "../policy/facts.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import type { Policy } from "../policy/policy.ts";
import { decisionIn } from "../protocol/decisions.ts";
import { EVENTS } from "../protocol/events.ts";
import type { Result } from "../protocol/methods.ts";
import type { DecisionView } from "../protocol/shapes.ts";
import { eventJson } from "../store/audit/chain.ts";
import { type Handlers, planFor, scopeFor } from "./caller.ts";
import { decisionView } from "./views.ts";

export const whatIfHandlers = {
  "policy.explain": ({ store, policies, judge }, caller, { plan: id, profile: name, ...call }) => {
    if (name !== undefined && caller.session !== undefined)
      throw new RequestError("forbidden", "Only the operator may ask about another profile.");
    const profile = name === undefined ? undefined : resolveProfile(name, store.profiles.definitions);
    if (id === undefined) {
      if (!profile)
        throw RequestError.invalid([{ path: ["plan"], message: "is needed, unless profile is given" }]);
      return decisionView(judge.ruleOnFirstCall(policies.withProfile(profile), call.tool, call.input));
    }
    const plan = planFor(store, caller, id);
    const asked = profile ? judge.under(policies.withProfile(profile, plan)) : judge;
    const ruling = asked.rule(newJob(EXPLAINED_JOB, plan, call));
    const grant = decidingGrant(ruling);
    return { ...decisionView(ruling), ...(grant && { grant: grant.id, reasons: [grantReason(grant)] }) };
  },

  /** Each call is judged as it first was, with the counters of that moment and its plan's guardrails. */
  "policy.replay": async ({ store, policies }, caller, { profile: name, cursor = 0, limit, ...asked }) => {
    const profile = resolveProfile(name, store.profiles.definitions);
    const max = LIMITS.cached_policies;
    const tools = new LRUCache<string, ToolFacts>({ max, memoMethod: (id) => store.snapshots.get(id) });
    const replayed = new LRUCache<string, Policy>({
      max,
      memoMethod: (plan) => policies.withProfile(profile, store.plans.get(plan)),
    });

    const result: Result<"policy.replay"> = { replayed: 0, differences: [] };
    for await (const row of store.audit.scan(scopeFor(store, caller, asked), {
      after: cursor,
      through: store.audit.head.seq,
    })) {
      const { verdict } = EVENTS[row.type];
      const record = verdict && (JSON.parse(row.context) as DecisionRecord);
      if (!record || record.again || !reachedPolicy(record)) continue;
      const job = store.jobs.find(row.job ?? "");
      if (!job) continue;

      const decision = replayCall(replayed.memo(job.plan), tools.memo(record.tool_version), job, record);
      if (!decision) {
        result.skipped = (result.skipped ?? 0) + 1;
        continue;
      }
      const would_be = decisionView(decision);
      if (would_be.decision !== verdict || would_be.code !== record.code) {
        if (result.differences.length === limit) return { ...result, next_cursor: row.seq - 1 };
        const was = decisionIn(JSON.parse(eventJson(row))) as DecisionView;
        result.differences.push({ job: job.id, plan: job.plan, tool: job.tool, at: row.at, was, would_be });
      }
      result.replayed++;
    }
    return result;
  },
} satisfies Partial<Handlers>;
