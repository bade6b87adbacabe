// Reads a daemon's records, so that two moments or two homes can be compared.
import { times } from "./jobs.ts";

const SINCE = "2000-01-01T00:00:00Z";

/** The counts and sums that a prune must leave unchanged. */
export async function totalsOf(daemon) {
  const { sessions, plans, jobs, approvals, spend } = await daemon.call("status");
  const { until: _, ...report } = await daemon.call("activity.report", { since: SINCE });
  // These quote single events, and go with them.
  for (const refusal of report.refusals) delete refusal.latest;
  for (const warning of report.warnings) delete warning.reason;
  const listed = (await daemon.call("session.list")).sessions;
  // Who is connected is no record.
  for (const session of listed) delete session.liveness;
  const groups = ["session", "plan", "tool", "day"];
  return {
    status: { sessions, plans, jobs, approvals, spend },
    report,
    costs: await times(groups.length, (at) => daemon.call("cost.report", { by: groups[at] })),
    sessions: listed,
    plans: await daemon.call("plan.list"),
  };
}

/** Prunes everything that may be pruned, however recent. */
export const pruneAll = (daemon) => daemon.call("audit.prune", { before: "2999-01-01T00:00:00Z" });

/**
 * Ends a plan or session. Its tools' last events are recorded after the answer, so `daemon.resume` is called
 * to wait for one more commit.
 */
async function end(daemon, method, { id }) {
  await daemon.call(method, { id });
  await daemon.call("daemon.resume");
}

export const close = (daemon, agent) => end(daemon, "plan.close", agent.plan);
export const revoke = (daemon, agent) => end(daemon, "session.revoke", agent.session);
