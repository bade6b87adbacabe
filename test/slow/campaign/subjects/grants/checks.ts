// Checks promise P3 for grants: a call that would ask starts only with its own approval, or under a grant that the
// operator made, that covers it and that still stands.
import { ofType } from "../../checker/indexed.ts";

const isWary = ({ plans }, { plan }) => plans[plan]?.profile.startsWith("wary");

export function checkGrants(facts, hold) {
  const yesTo = (approval) =>
    facts.decisions.filter(({ shown, decision }) => shown.id === approval && decision === "approve");
  const byGrant = Map.groupBy(
    facts.events.filter(({ type }) => type.startsWith("grant.")),
    ({ context }) => context.grant,
  );
  for (const job of facts.jobs.filter((it) => isWary(facts, it)))
    for (const admission of ofType(job.events, "job.admitted")) {
      const isApproved = ofType(job.events, "approval.approved").some(
        ({ seq, context }) => seq < admission.seq && yesTo(context.approval).length > 0,
      );
      if (isApproved) continue;
      const [made, ended] = byGrant.get(admission.context.grant) ?? [];
      const decision = yesTo(made?.context.approval).find(({ remember }) => remember);
      hold(
        decision && made.seq < admission.seq,
        `${job.id} ran with no approval and no grant of the operator's`,
      );
      if (!decision) continue;
      const revocation = facts.grants.revocations.find(({ grant }) => grant === made.context.grant);
      const isLate = ended?.seq < admission.seq || revocation?.at_ms < Date.parse(admission.at);
      hold(!isLate, `${job.id} ran under a grant that had ended`);
      checkCover(facts, hold, job, decision);
    }
}

function checkCover({ plans, sessions, eventsOfJob, lifeOf }, hold, job, { shown, remember }) {
  const placeOf = (plan) => {
    const { session } = plans[plan];
    return { plan, session, project: sessions[session].workspace }[remember];
  };
  hold(placeOf(job.plan) === placeOf(shown.plan), `${job.id} ran under a grant for another ${remember}`);
  const request = ofType(eventsOfJob(shown.job), "approval.requested").find(
    ({ context }) => context.approval === shown.id,
  );
  const edition = shown.tool === "changing" ? lifeOf(request).edition : 0;
  hold(
    job.tool === shown.tool && job.runs.every((run) => run.edition === edition),
    `${job.id} ran under a grant for another tool or version`,
  );
}
