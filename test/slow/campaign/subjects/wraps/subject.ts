// A scripted agent under `wrap.start`, with hooks, writes and requests to a model.
import { ofType } from "../../checker/indexed.ts";
import { leftAfterKill } from "../../driver/leftovers.ts";
import { requestsIn } from "../models/checks.ts";
import { newRequests } from "../models/requests.ts";
import { act, prepare, programOf } from "./actor.ts";
import { CHECKS, isUnanswered, stepsIn } from "./checks.ts";
import { FORGERIES } from "./forgeries.ts";

const CUT_OFF_STARTS = "… whose start a kill cut off";

function cases(facts) {
  const { events, lifeOf, wraps } = facts;
  const count = (items, matches) => items.filter(matches).length;
  const steps = stepsIn(facts);
  const starts = new Map(ofType(events, "wrap.started").map((event) => [event.context.process, event]));
  const startJobs = facts.jobsOfSubject("wraps").filter(({ tool }) => tool === "wrap.start");
  const isLater = (end) => lifeOf(end) !== lifeOf(starts.get(end.context.process));
  const spansKill = ({ job }) => job && lifeOf(job.events[0]) !== lifeOf(job.events.at(-1));
  return {
    "Runs of a wrapped agent": starts.size,
    "… seen from outside, with its child": count(wraps.starts, ({ processes }) => processes >= 2),
    "… that a kill ended": count(ofType(events, "wrap.ended"), isLater),
    [CUT_OFF_STARTS]: count(startJobs, ({ error }) => error?.code === "interrupted"),
    "Hooks of a wrapped agent": steps.length,
    "… whose write was applied": count(steps, ({ copies }) => copies > 0),
    "… whose write was rolled back": count(steps, ({ wrote, isRolledBack }) => wrote && isRolledBack),
    "… that the operator approved": count(steps, ({ decision, wrote }) => decision && wrote),
    "… that were refused": count(steps, ({ wrote }) => wrote === false),
    "… that a kill left unanswered": count(steps, (step) => isUnanswered(step) && spansKill(step)),
    "Replies to a wrapped agent, with a lent key": count(
      requestsIn(facts, "wraps"),
      ({ answer }) => answer?.status === 200,
    ),
  };
}

export const WRAPS = {
  name: "wraps",
  newRecord: () => ({
    ...newRequests(),
    acknowledged: [],
    starts: [],
    steps: [],
    applies: [],
    leftAfterKills: [],
  }),
  prepare,
  act,
  async afterKill(world) {
    world.record.wraps.leftAfterKills.push(await leftAfterKill(programOf(world)));
  },
  aims: ["a wrapped agent's start", "a wrapped agent's write", "a wrapped agent's end"],
  checks: CHECKS,
  cases,
  rare: [CUT_OFF_STARTS],
  forgeries: FORGERIES,
};
