// What the gate would decide on a call, and what another profile would have decided. Neither runs or records anything.
import { LRUCache } from "lru-cache";
import { withDeadline } from "../base/deadline.ts";
import { LIMITS } from "../base/limits.ts";
import { costToMicros } from "../base/money.ts";
import { countersIn, type DecisionRecord } from "../gate/decision-record.ts";
import { EXPLAINED_JOB } from "../gate/judge.ts";
import { grantReason } from "../gate/operator-grants.ts";
import { decidingGrant } from "../gate/ruling.ts";
import { newJob } from "../jobs/new-job.ts";
import type { ToolFacts } from "../policy/facts.ts";
import { resolveProfile } from "../policy/inheritance.ts";
import { Policy } from "../policy/policy.ts";
import { EVENTS } from "../protocol/events.ts";
import type { Result } from "../protocol/methods.ts";
import type { DecisionView } from "../protocol/shapes.ts";
import type { EventRow } from "../store/audit/chain.ts";
import { type Handlers, planFor, scopeFor } from "./caller.ts";
import { decisionView } from "./views.ts";

function recordedDecision(
  decision: DecisionView["decision"],
  row: EventRow,
  record: DecisionRecord,
): DecisionView {
  const {
    code,
    confidence,
    factors,
    rules = [row.guard_name ?? ""],
    reasons = row.reason ? [row.reason] : [],
  } = record;
  return { decision, code, rules, reasons, confidence, factors };
}

export const whatIfHandlers = {
  "policy.explain": ({ store, judge }, caller, call) => {
    const ruling = judge.rule(newJob(EXPLAINED_JOB, planFor(store, caller, call.plan), call));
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
      memoMethod: (plan) => new Policy(profile, policies.of(store.plans.get(plan)).guardrails, withDeadline),
    });

    const result: Result<"policy.replay"> = { replayed: 0, differences: [] };
    for await (const row of store.audit.scan(scopeFor(store, caller, asked), {
      after: cursor,
      through: store.audit.head.seq,
    })) {
      const { verdict } = EVENTS[row.type];
      const record = verdict && (JSON.parse(row.context) as DecisionRecord);
      const job = record?.counters && !record.again && store.jobs.find(row.job ?? "");
      if (!verdict || !job || !record.counters || !record.tool_version) continue;

      const tool = tools.memo(record.tool_version);
      const policy = replayed.memo(job.plan);
      if (record.input_cut && policy.readsInput(tool)) {
        result.skipped = (result.skipped ?? 0) + 1;
        continue;
      }
      const cost = record.cost === undefined ? tool.cost : costToMicros(record.cost);
      const would_be = decisionView(
        policy.decideCall(
          tool,
          JSON.parse(job.input),
          countersIn(record.counters),
          record.had_grant && "grant",
          cost,
        ),
      );
      if (would_be.decision !== verdict || would_be.code !== record.code) {
        if (result.differences.length === limit) return { ...result, next_cursor: row.seq - 1 };
        const was = recordedDecision(verdict, row, record);
        result.differences.push({ job: job.id, plan: job.plan, tool: job.tool, at: row.at, was, would_be });
      }
      result.replayed++;
    }
    return result;
  },
} satisfies Partial<Handlers>;
