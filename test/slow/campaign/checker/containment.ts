// Checks promise P5: tools reach only what they were granted, and cannot harm another session.
import { subjectOf } from "./indexed.ts";

/** Far beyond the timeout of the `hog` tool, so that a slow machine passes. */
const STOPPED_WITHIN_MS = 25_000;

export function checkContainment(facts, hold) {
  hold(facts.strays.length === 0, `requests came that no manifest allows: ${facts.strays.slice(0, 3)}`);
  for (const { id, tool, state, output, error, runs, ended_at } of facts.jobs) {
    // A job that a kill interrupted ends only at the next start, so its duration says nothing.
    if (tool === "hog" && runs.length > 0 && error?.code !== "interrupted")
      hold(Date.parse(ended_at) - runs[0].at_ms < STOPPED_WITHIN_MS, `${id} was not stopped at its limits`);
    if (tool !== "snoop" || state !== "succeeded") continue;
    for (const [what, isReached] of Object.entries(output)) hold(!isReached, `${id} reached ${what}`);
  }
  for (const { pid, outlivedDaemon } of facts.hosts)
    hold(!outlivedDaemon, `the host or helper ${pid} outlived its daemon`);

  // The daemon does not say which session a host serves, so this counts: each killed host may fail the jobs
  // of one session, and a `hog` may fail its own session's.
  const ofTools = facts.events.filter((event) => !subjectOf(facts, event));
  for (const [life, events] of Map.groupBy(ofTools, facts.lifeOf)) {
    const sessionsWith = (matches) => new Set(events.filter(matches).map(({ session }) => session));
    const struck = sessionsWith(({ context }) => ["sandbox_crashed", "memory_limit"].includes(context.code));
    const hogs = sessionsWith(({ type, context }) => type === "job.admitted" && context.tool === "hog");
    const others = [...struck.difference(hogs)];
    hold(others.length <= life.hostKills, `${life.hostKills} killed hosts took down the jobs of ${others}`);
  }
}
