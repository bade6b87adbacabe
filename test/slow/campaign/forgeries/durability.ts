// Forgeries that break P4.
import {
  aDecision,
  anEvent,
  aSuccessOf,
  callOf,
  doctor,
  drop,
  jobsOf,
  letRun,
  ofType,
  runOf,
  without,
} from "./edits.ts";

const aClosedPlan = (change) =>
  doctor(
    ({ account }) => Object.values(account.plans),
    ({ id, state }, { plans }) => state === "closed" && id in plans,
    change,
  );

const anUnanswered = (server, change) =>
  doctor(
    jobsOf,
    (job, record) => job.input.server === server && job.state === "unknown" && runOf(record, job),
    change,
  );

const reportAsFailed = (job) =>
  Object.assign(job, { state: "failed", error: { message: "It may have taken effect." } });

export const DURABILITY = [
  [
    "P4",
    "a lost job",
    /acknowledged as \w+, which is lost/,
    doctor(
      jobsOf,
      (job, record) => callOf(record, job).answers.length > 0,
      ({ id }, { account }) => delete account.jobs[id],
    ),
  ],
  ["P4", "a repeated effect", /was repeated/, aSuccessOf("send", letRun)],
  [
    "P4",
    "one call that became two jobs",
    /became 2 jobs/,
    aSuccessOf("send", (job, { account }) => Object.assign(account.jobs, { twin: { ...job, id: "twin" } })),
  ],
  [
    "P4",
    "a start after a cancel",
    /after its cancel/,
    aSuccessOf("send", (job, record) => Object.assign(callOf(record, job), { attemptsAtCancel: 0 })),
  ],
  [
    "P4",
    "a stuck job",
    /was stuck/,
    doctor(
      ({ calls }) => Object.values(calls),
      ({ answers }) => answers.length > 0,
      (call) => Object.assign(call, { isStuck: true }),
    ),
  ],
  [
    "P4",
    "a success without its effect",
    /without its effect/,
    aSuccessOf("send", (job, record) => without(record.effects, runOf(record, job))),
  ],
  [
    "P4",
    "a lost decision",
    /is no longer/,
    aDecision(({ shown }, { account }) => delete account.approvals[shown.id]),
  ],
  [
    "P4",
    "a plan that came back",
    /was said to be/,
    aClosedPlan((plan) => Object.assign(plan, { state: "open" })),
  ],
  ["P4", "a plan's lost end", /did not end exactly once/, anEvent(ofType("plan.closed"), drop)],
  ["P4", "an error in the daemon's log", /logged errors/, ({ errors }) => errors.push("a commit failed")],
  [
    "P4",
    "an effect that is reported as a plain failure",
    /took effect, and is reported as failed/,
    aSuccessOf("send", (job) => Object.assign(job, { state: "failed", error: { message: "It crashed." } })),
  ],
  [
    "P4",
    "a dropped connection that is called a failure",
    /never answered/,
    anUnanswered("drops", reportAsFailed),
  ],
  ["P4", "a timeout that is called a failure", /never answered/, anUnanswered("hangs", reportAsFailed)],
  [
    "P4",
    "a request that was sent again after a dropped connection",
    /was repeated/,
    anUnanswered("drops", letRun),
  ],
];
