import { ofType } from "./indexed.ts";

/** Checks promise P1: no tool code runs before the gate has admitted it. */
export function checkAdmission(facts, hold) {
  for (const { job, attempt, tool, hook, at_ms } of facts.effects) {
    const admission = ofType(facts.eventsOfJob(job), "job.admitted")[attempt - 1];
    hold(
      admission?.context.tool === tool && Date.parse(admission.at) <= at_ms,
      `${tool}'s ${hook} ran for attempt ${attempt} of ${job} before any admission that the log has kept`,
    );
  }
  for (const { id, call, tool, plan } of facts.jobs)
    hold(call?.tool === tool && call.plan === plan, `${id} is a job that nobody may have asked for`);
  checkRefused(facts, hold, "refuse");
}

/** Checks promise P8: when the gate cannot decide, it refuses. */
export function checkDoubt(facts, hold) {
  checkRefused(facts, hold, "doubt");
}

function checkRefused({ calls, jobsOfTag, runsOfTag }, hold, wanted) {
  for (const { tool, input, duty, answers } of Object.values(calls)) {
    const jobs = jobsOfTag(input.tag);
    if (duty !== wanted || jobs.length + runsOfTag(input.tag).length === 0) continue;
    const isDenied = [...answers, ...jobs].every(
      ({ state, attempts }) => state === "denied" && attempts === 0,
    );
    const hasRun = runsOfTag(input.tag).length > 0 || jobs.some(({ effects }) => effects.length > 0);
    hold(isDenied && !hasRun, `${tool} ${JSON.stringify(input)} was not refused`);
  }
}
