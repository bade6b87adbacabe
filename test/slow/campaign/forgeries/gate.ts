// Forgeries that break P1 and P8.
import { aSuccessOf, callOf, doctor, eventOf, jobsOf, letRun, without } from "./edits.ts";

const aRefusal = (duty, change) => doctor(jobsOf, (job, record) => callOf(record, job).duty === duty, change);

export const GATE = [
  [
    "P1",
    "an admission that a crash lost",
    /before any admission/,
    aSuccessOf("send", (job, record) => without(record.account.events, eventOf(record, job, "job.admitted"))),
  ],
  [
    "P1",
    "a hook that ran early",
    /activate ran/,
    doctor(
      ({ effects }) => effects,
      ({ hook }) => hook === "activate",
      (effect) => Object.assign(effect, { at_ms: 0 }),
    ),
  ],
  ["P1", "a refused call that ran", /was not refused/, aRefusal("refuse", letRun)],
  [
    "P8",
    "a call that ran though its rule could not be evaluated",
    /was not refused/,
    aRefusal("doubt", letRun),
  ],
];
