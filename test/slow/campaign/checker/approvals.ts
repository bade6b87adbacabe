// Checks promise P3: an approval covers one stored call, once, and an agent stays within its session.
import { isDeepStrictEqual } from "node:util";
import { ofType } from "./indexed.ts";

export function checkApprovals(facts, hold) {
  const decisions = Map.groupBy(facts.decisions, ({ shown }) => shown.id);
  const yesTo = (id) => decisions.get(id)?.find(({ decision }) => decision === "approve");

  for (const [id, sent] of decisions)
    hold(sent.filter(({ isAcknowledged }) => isAcknowledged).length <= 1, `${id} was decided twice`);
  const granted = Map.groupBy(ofType(facts.events, "approval.approved"), ({ context }) => context.approval);
  for (const [id, events] of granted)
    hold(events.length === 1 && yesTo(id), `${id} was approved twice, or not by the operator`);

  for (const job of facts.jobs) if (job.call?.duty === "ask") checkCall(facts, hold, job, yesTo);
  for (const plan of Object.values(facts.plans))
    if (plan.profile === "attended")
      for (const kind of ["apply", "rollback"]) checkOperations(facts, hold, plan, kind);
  for (const { method, expected, found } of facts.trespasses)
    hold(found === expected, `an agent's ${method} got ${found}, and not ${expected}`);
  for (const { session, received } of facts.streams.filter((stream) => stream.session)) {
    const own = new Set(facts.eventsOfSession(session).map(({ seq }) => seq));
    hold(
      received.every((fingerprint) => own.has(Number.parseInt(fingerprint, 10))),
      `${session} was sent an event that is not its own`,
    );
  }
}

function checkCall({ lifeOf }, hold, { id, attempts, events, runs, effects }, yesTo) {
  if (attempts === 0 && effects.length === 0) return;
  const request = ofType(events, "approval.requested").at(-1);
  const approval = request?.context.approval;
  const yes = ofType(events, "approval.approved").find(({ context }) => context.approval === approval);
  const shown = yesTo(approval)?.shown;
  const isFirst = ofType(events, "job.admitted").every(({ seq }) => seq > yes?.seq);
  hold(yes && shown?.job === id && isFirst && runs.length <= 1, `${id} ran without an approval of its own`);
  if (!shown) return;
  for (const { tool, input, edition } of runs) {
    hold(
      tool === shown.tool && isDeepStrictEqual(input, shown.input),
      `${id} ran another call than was approved`,
    );
    if (tool === "guarded")
      hold(edition === lifeOf(request).edition, `${id} ran another version of its tool than was approved`);
  }
}

/** Each apply or rollback needs its own approval, or its own request from the operator. */
function checkOperations({ eventsOfPlan, orders }, hold, { id }, kind) {
  const tool = `plan.${kind}`;
  let allowed = orders.filter(({ plan, method }) => plan === id && method === tool).length;
  for (const { type, context, seq } of eventsOfPlan(id)) {
    if (type === "approval.approved" && context.tool === tool) allowed++;
    if (type === `${tool}_admitted`)
      hold(allowed-- > 0, `event ${seq} admits a ${tool} that nobody approved`);
  }
}
