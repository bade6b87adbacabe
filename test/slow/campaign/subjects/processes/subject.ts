// Background processes: none outlives its plan or its daemon, and the log and the list tell the truth of them.
import { turnsByWay } from "../../checker/findings.ts";
import { ofType } from "../../checker/indexed.ts";
import { anEvent, doctor, drop, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, afterKill, WAYS } from "./actor.ts";

const DAEMON_STOPPED = "the daemon stopped";

const isOwnStart = ({ type, reason }, { processes }) =>
  type === "process.started" && processes.marks.some((mark) => reason.includes(mark));
const startsIn = (facts) => facts.events.filter((event) => isOwnStart(event, facts));
const endsOf = ({ eventsOfPlan }, { plan, context }) =>
  ofType(eventsOfPlan(plan), "process.ended").filter((end) => end.context.process === context.process);

function checkStarts(facts, hold) {
  const starts = startsIn(facts);
  for (const { mark, at_ms } of facts.processes.hellos)
    hold(
      starts.some(({ reason, at }) => reason.includes(mark) && Date.parse(at) <= at_ms),
      `the process ${mark} ran before any start that the log has kept`,
    );
}

function checkEnds(facts, hold) {
  for (const start of startsIn(facts)) {
    const [{ process }, ends] = [start.context, endsOf(facts, start)];
    hold(ends.length === 1, `the process ${process} has ${ends.length} ends in the log`);
    for (const end of ends)
      hold(
        (end.reason === DAEMON_STOPPED) === (facts.lifeOf(end) !== facts.lifeOf(start)),
        `the log gives a wrong cause for the end of ${process}: ${end.reason}`,
      );
  }
}

function checkKills({ processes }, hold) {
  for (const marks of processes.leftByKills)
    hold(marks.length === 0, `processes outlived their daemon: ${marks}`);
}

const anOrderlyEnd = (change) =>
  anEvent(
    ({ type, plan, reason }, record) =>
      type === "process.ended" &&
      reason !== DAEMON_STOPPED &&
      record.account.events.some((event) => event.plan === plan && isOwnStart(event, record)),
    change,
  );

export const PROCESSES = {
  name: "processes",
  newRecord: () => ({ marks: [], hellos: [], leftByKills: [] }),
  act,
  afterKill,
  aims: AIMS,
  checks: { P1: checkStarts, P4: checkEnds, P5: checkKills },
  cases: (facts) => ({
    ...turnsByWay(facts, "Background processes that were ended", WAYS),
    "Processes that died with the daemon": startsIn(facts).filter(
      (start) => endsOf(facts, start)[0]?.reason === DAEMON_STOPPED,
    ).length,
  }),
  rare: [],
  forgeries: [
    [
      "P1",
      "a process that ran before its start was logged",
      /before any start/,
      doctor(
        ({ processes }) => processes.hellos,
        () => true,
        (hello) => Object.assign(hello, { at_ms: 0 }),
      ),
    ],
    ["P4", "a process's lost end", /has 0 ends/, anOrderlyEnd(drop)],
    [
      "P4",
      "an end that is put down to a kill that never was",
      /wrong cause/,
      anOrderlyEnd((end) => Object.assign(end, { reason: DAEMON_STOPPED })),
    ],
    wrongFinding("P4", "a process runs until it is ended", false),
    wrongFinding("P4", "the list of processes agrees with the machine", false),
    [
      "P5",
      "a process that outlived a kill",
      /outlived their daemon/,
      ({ processes }) => processes.leftByKills.push(["600.1"]),
    ],
    wrongFinding("P5", "a process outlived its plan", true),
    wrongFinding("P5", "a process outlived its failed job", true),
    wrongFinding("P5", "a process outlived what ends it", true),
    wrongFinding("P6", "a process's writes that its diff lacks", ["first"]),
    wrongFinding("P6", "a process's writes that its apply lacks", ["second"]),
    wrongFinding("P6", "a process's writes in the workspace before an apply", ["first"]),
    wrongFinding("P6", "a process's writes after a rollback", ["second"]),
    wrongFinding("P6", "what a failed job's process wrote is staged", ["failed"]),
  ],
};
