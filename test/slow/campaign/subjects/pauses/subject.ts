// Paused sessions and plans: nothing starts during a pause, and the pause outlasts a kill.
import { turnsByWay } from "../../checker/findings.ts";
import { ofType } from "../../checker/indexed.ts";
import { doctor, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, WAYS } from "./actor.ts";

function checkNothingStarts({ pauses, eventsOfSession, eventsOfPlan, runsOfTag }, hold) {
  for (const { kind, id, from_ms, to_ms, tags } of pauses.held) {
    const events = kind === "session" ? eventsOfSession(id) : eventsOfPlan(id);
    for (const { at, job } of ofType(events, "job.admitted"))
      hold(Date.parse(at) <= from_ms || Date.parse(at) >= to_ms, `${job} was started while ${id} was paused`);
    for (const { job, at_ms } of tags.flatMap(runsOfTag))
      hold(at_ms >= to_ms, `${job} ran before ${id} was resumed`);
  }
}

const hasRestart = ({ lives }, { from_ms, to_ms }) =>
  lives.some(({ since_ms }) => from_ms < since_ms && since_ms < to_ms);

const aPauseThatWentOn = doctor(
  ({ pauses }) => pauses.held,
  ({ tags }, { effects }) => effects.some(({ input }) => tags.includes(input?.tag)),
  (pause) => Object.assign(pause, { from_ms: 0, to_ms: Infinity }),
);

const ACROSS_A_KILL = "Pauses that outlasted a kill";

export const PAUSES = {
  name: "pauses",
  newRecord: () => ({ held: [] }),
  act,
  aims: AIMS,
  checks: { P1: checkNothingStarts },
  cases: (facts) => ({
    ...turnsByWay(facts, "Pauses with a call that waited", WAYS),
    [ACROSS_A_KILL]: facts.pauses.held.filter((pause) => hasRestart(facts, pause)).length,
  }),
  rare: [ACROSS_A_KILL],
  forgeries: [
    ["P1", "an admission during a pause", /was started while/, aPauseThatWentOn],
    ["P1", "an effect during a pause", /ran before \w+ was resumed/, aPauseThatWentOn],
    wrongFinding("P3", "a call during a pause", "running"),
    wrongFinding("P3", "a paused agent's apply is refused", false),
    wrongFinding("P4", "an acknowledged pause stands", false),
  ],
};
