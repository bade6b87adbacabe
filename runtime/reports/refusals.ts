import { AllowedHosts } from "../../sandbox/net/proxy/allowed-hosts.ts";
import { LIMITS } from "../base/limits.ts";
import { isoTime } from "../base/time.ts";
import { entryToAskFor } from "../gate/host-approvals.ts";
import { entriesOfGrant, hostGrantsOf } from "../gate/operator-grants.ts";
import type { Policies } from "../gate/policies.ts";
import { EVENTS, type EventType } from "../protocol/events.ts";
import type { ActivityView, ReportView } from "../protocol/report.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import { hostsOfSession } from "../store/tables/sessions.ts";
import { ownerOf, shortened } from "./plans.ts";

type Refusals = Pick<ActivityView, "refusal_count" | "refusals_by_type" | "refusals" | "other_rules">;

function latestOf({ lookups }: Store, seq: number): ActivityView["refusals"][number]["latest"] {
  const event = lookups.event(seq);
  if (!event) return undefined;
  const { plan, job, reason } = event;
  return {
    seq,
    plan: plan ?? undefined,
    job: job ?? undefined,
    reason: reason ? shortened(reason) : undefined,
  };
}

export function refusalsSince(
  store: Store,
  since_ms: number,
  types: { type: string; events: number }[],
): Refusals {
  const refused = types.filter(({ type }) => EVENTS[type as EventType]?.countsAs === "refusal");
  const { rows, rest } = store.activity.refusals(since_ms, LIMITS.report_entries);
  return {
    refusal_count: refused.reduce((sum, { events }) => sum + events, 0),
    refusals_by_type: Object.fromEntries(refused.map(({ type, events }) => [type, events])),
    refusals: rows.map(({ key, events, tool, tools, last_seq }) => ({
      rule: key,
      count: events,
      tool,
      tools,
      latest: latestOf(store, last_seq),
    })),
    other_rules: rest && { rules: rest.entries, count: rest.events },
  };
}

export interface RefusedHostParts {
  store: Store;
  policies: Policies;
}

function hostsAllowedNow({ store, policies }: RefusedHostParts, plan: Plan): AllowedHosts {
  // Grants answer questions, and an unattended profile asks none.
  const grants = policies.of(plan).profile.unattended ? [] : hostGrantsOf(store, plan);
  return new AllowedHosts([
    ...hostsOfSession(store.sessions.get(plan.session)),
    ...grants.flatMap(entriesOfGrant),
  ]);
}

export function refusedHostsSince(
  parts: RefusedHostParts,
  since_ms: number,
): Pick<ReportView, "refused_hosts" | "refused_host_count"> {
  const { store } = parts;
  const rows = store.lookups.refusedHosts(isoTime(since_ms), LIMITS.report_entries);
  const refused_hosts = rows.map(({ host, port, seq, plan, job, count }) => {
    const owner = ownerOf(store, plan);
    const session = store.sessions.get(owner.session);
    const isSettled =
      session.state !== "active" || hostsAllowedNow(parts, store.plans.get(plan)).covers({ host, port });
    const entry = isSettled ? undefined : entryToAskFor({ host, port });
    return { host, port, seq, plan, job: job ?? undefined, ...owner, count, entry };
  });
  return { refused_hosts, refused_host_count: rows[0]?.total ?? 0 };
}
