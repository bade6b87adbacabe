// Grants for tools. Those for hosts belong to the proxy's subject.
import { turnsByWay } from "../../checker/findings.ts";
import { ofType } from "../../checker/indexed.ts";
import { doctor, eventOf, jobsOf, runOf, wrongFinding } from "../../forgeries/edits.ts";
import { AIMS, act, WAY_NAMES } from "./actor.ts";
import { checkGrants } from "./checks.ts";

const AFTER_A_RESTART = "… made by an earlier daemon";
const OUTDATED = "Calls that asked since their grant's tool had changed";

function cases(facts) {
  const { events, lifeOf } = facts;
  const made = new Map(ofType(events, "grant.created").map((event) => [event.context.grant, event]));
  const granted = ofType(events, "job.admitted").filter(({ context }) => made.has(context.grant));
  const followsGrant = ({ seq, plan, context }) =>
    made.values().some((it) => it.plan === plan && it.context.name === context.tool && it.seq < seq);
  return {
    ...turnsByWay(facts, "Grants for a tool", WAY_NAMES),
    "Calls that ran under a grant": granted.length,
    [AFTER_A_RESTART]: granted.filter((it) => lifeOf(it) !== lifeOf(made.get(it.context.grant))).length,
    [OUTDATED]: ofType(events, "approval.requested").filter(
      (it) => it.context.tool === "changing" && followsGrant(it),
    ).length,
  };
}

/** `change` gets a job that ran unasked, the record, and the id of its grant. */
const aGrantedRun = (change) =>
  doctor(
    jobsOf,
    (job, record) => job.tool === "post" && runOf(record, job) && isUnasked(job, record),
    (job, record) => change(job, record, eventOf(record, job, "job.admitted").context.grant),
  );
const isUnasked = (job, record) =>
  eventOf(record, job, "job.admitted").context.grant && !eventOf(record, job, "approval.requested");

export const GRANTS = {
  name: "grants",
  newRecord: () => ({ revocations: [] }),
  act,
  aims: AIMS,
  checks: { P3: checkGrants },
  cases,
  rare: [AFTER_A_RESTART, OUTDATED],
  forgeries: [
    [
      "P3",
      "a grant that the operator never made",
      /no approval and no grant/,
      aGrantedRun((_, { decisions }) => {
        for (const decision of decisions) decision.remember = undefined;
      }),
    ],
    [
      "P3",
      "a call under a revoked grant",
      /grant that had ended/,
      aGrantedRun((_, { grants }, grant) => grants.revocations.unshift({ grant, at_ms: 0 })),
    ],
    [
      "P3",
      "a call under another place's grant",
      /grant for another (plan|session|project)/,
      aGrantedRun((job, { plans, sessions }) => {
        sessions.other = { workspace: "/other" };
        plans.other = { id: "other", session: "other", profile: "wary" };
        job.plan = "other";
      }),
    ],
    [
      "P3",
      "a changed tool that ran under its old grant",
      /another tool or version/,
      aGrantedRun((job, record) => runOf(record, job).edition++),
    ],
    wrongFinding("P3", "a call outside a grant's place", "ran unasked"),
    wrongFinding("P3", "a call after a revocation", "ran unasked"),
    wrongFinding("P3", "a queued call asks after a revocation", false),
    wrongFinding("P3", "a grant that has ended is listed", true),
    wrongFinding("P4", "an acknowledged grant stands", false),
    wrongFinding("P4", "a call under a grant", "asked"),
    wrongFinding("P8", "an unattended call beside a grant", "ran unasked"),
  ],
};
