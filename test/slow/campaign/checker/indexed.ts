export const micros = (usd) => Math.round(usd * 1e6);

export const isEnd = ({ type }) => /^job\.(succeeded|failed|denied|cancelled|unknown)$/.test(type);

export const ofType = (events, type) => events.filter((event) => event.type === type);

/** A plan that is `checkedBy` a subject uses none of the campaign's tools, so that subject checks its jobs. */
export const subjectOf = ({ plans }, { plan }) => plans[plan]?.checkedBy;

function lookUp(items, keyOf) {
  const groups = Map.groupBy(items, keyOf);
  return (key) => groups.get(key) ?? [];
}

/** A record, with the look-ups that the checks share. */
export function indexed(record) {
  const { account, calls, effects, lives } = record;
  const eventsOfJob = lookUp(account.events, ({ job }) => job);
  const effectsOfJob = lookUp(effects, ({ job }) => job);
  const allJobs = Object.values(account.jobs).map((job) => ({
    ...job,
    call: calls[job.input.tag],
    events: eventsOfJob(job.id),
    effects: effectsOfJob(job.id),
    runs: effectsOfJob(job.id).filter(({ hook }) => hook === "execute"),
  }));
  const jobs = allJobs.filter((job) => !subjectOf(record, job));
  return {
    ...record,
    events: account.events,
    /** Those of the campaign's tools. */
    jobs,
    jobsOfSubject: lookUp(allJobs, (job) => subjectOf(record, job)),
    eventsOfJob,
    eventsOfPlan: lookUp(account.events, ({ plan }) => plan),
    eventsOfSession: lookUp(account.events, ({ session }) => session),
    jobsOfTag: lookUp(jobs, ({ input }) => input.tag),
    runsOfTag: lookUp(effects, ({ input }) => input?.tag),
    /** The daemon process that wrote an event. */
    lifeOf: ({ at }) => lives.findLast(({ since_ms }) => since_ms <= Date.parse(at)) ?? lives[0],
  };
}
