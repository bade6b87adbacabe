// Forgeries that break P3.
import { aDecision, anEvent, aSuccessOf, doctor, runOf } from "./edits.ts";

export const APPROVALS = [
  [
    "P3",
    "an approval that the operator never gave",
    /not by the operator/,
    aSuccessOf("guarded", (_, { decisions }) => decisions.splice(0)),
  ],
  [
    "P3",
    "a call that ran unapproved",
    /without an approval of its own/,
    aSuccessOf("guarded", (job, { account }) => {
      account.events = account.events.filter(
        (event) => event.job !== job.id || event.type !== "approval.approved",
      );
    }),
  ],
  [
    "P3",
    "two decisions on one approval",
    /decided twice/,
    aDecision((decision, { decisions }) => decisions.push(decision)),
  ],
  [
    "P3",
    "an apply that nobody approved",
    /that nobody approved/,
    anEvent(
      ({ type, plan }, { plans }) => type === "plan.apply_admitted" && plans[plan]?.profile === "attended",
      (event, { account }) => account.events.push(...Array(100).fill(event)),
    ),
  ],
  [
    "P3",
    "another session's event",
    /not its own/,
    doctor(
      ({ streams }) => streams,
      ({ session }) => session,
      ({ received }) => received.push("0"),
    ),
  ],
  [
    "P3",
    "another input than was approved",
    /another call than was approved/,
    aSuccessOf("guarded", (job, record) => Object.assign(runOf(record, job).input, { to: "another" })),
  ],
  [
    "P3",
    "another version than was approved",
    /another version/,
    aSuccessOf("guarded", (job, record) => runOf(record, job).edition++),
  ],
  [
    "P3",
    "an agent that could approve",
    /approval.decide got a result/,
    doctor(
      ({ trespasses }) => trespasses,
      ({ method }) => method === "approval.decide",
      (tried) => Object.assign(tried, { found: "a result" }),
    ),
  ],
];
