// Checks promise P4: nothing acknowledged is lost in a crash, and no side effect is silently repeated.
import { isDeepStrictEqual } from "node:util";
import { MAX_RETRIES, TOOLS } from "../driver/tools.ts";
import { ofType } from "./indexed.ts";

const OUTCOME = ["state", "output", "error", "attempts", "cost", "ended_at"];
const PLAN_END = /^plan\.(closed|cancelled|discarded|applied)$/;

export function checkDurability(facts, hold) {
  const { account } = facts;
  for (const call of Object.values(facts.calls)) checkAnswers(facts, hold, call);
  for (const job of facts.jobs) checkEffects(hold, job);

  for (const id of Object.keys(facts.sessions)) hold(account.sessions[id], `${id} is lost`);
  for (const { id, states } of Object.values(facts.plans)) {
    const heard = [...states, account.plans[id]?.state ?? "lost"];
    // Once it has ended, a plan can only go from applied to undone.
    const ends = [...new Set(heard.filter((state) => state !== "open"))].join();
    const isSteady =
      /^(closed|cancelled|discarded|applied|applied,undone)$/.test(ends) && ends.endsWith(heard.at(-1));
    hold(isSteady, `${id} was said to be ${heard.join(", then ")}`);
    const logged = facts.eventsOfPlan(id).filter(({ type }) => PLAN_END.test(type));
    hold(logged.length === 1, `${id} did not end exactly once: ${logged.map(({ type }) => type).join(", ")}`);
  }
  for (const { shown, decision } of facts.decisions.filter(({ isAcknowledged }) => isAcknowledged)) {
    const state = decision === "approve" ? "approved" : "denied";
    hold(account.approvals[shown.id]?.state === state, `${shown.id} is no longer ${state}`);
  }
  hold(facts.errors.length === 0, `the daemon logged errors: ${facts.errors.slice(0, 3).join("\n")}`);
}

function checkAnswers({ jobsOfTag, runsOfTag }, hold, { tool, input, answers, isStuck, attemptsAtCancel }) {
  const [job, ...twins] = jobsOfTag(input.tag);
  hold(twins.length === 0, `the call ${input.tag} became ${twins.length + 1} jobs`);
  if (!TOOLS[tool]?.idempotent)
    hold(runsOfTag(input.tag).length <= 1, `the effect of ${input.tag} was repeated`);
  for (const answer of answers) {
    const isKept = answer.ended_at
      ? OUTCOME.every((field) => isDeepStrictEqual(answer[field], job?.[field]))
      : answer.attempts <= job?.attempts;
    hold(answer.id === job?.id && isKept, `${answer.id} was acknowledged as ${answer.state}, which is lost`);
  }
  if (attemptsAtCancel !== undefined)
    hold(job?.attempts === attemptsAtCancel, `${job?.id} was started after its cancel was acknowledged`);
  if (answers.length > 0) hold(!isStuck, `${job?.id} was stuck`);
}

function checkEffects(hold, { id, tool, state, attempts, error, input, call, events, runs, ended_at }) {
  const { idempotent, effect } = TOOLS[tool] ?? {};
  hold(ended_at, `${id} is still ${state}`);
  const isCounted = attempts === ofType(events, "job.admitted").length;
  const isEachOnce = new Set(runs.map(({ attempt }) => attempt)).size === runs.length;
  hold(
    isCounted && isEachOnce && attempts <= (idempotent ? 1 + MAX_RETRIES : 1),
    `${id} counts ${attempts} attempts, and ran in ${runs.map(({ attempt }) => attempt)}`,
  );
  hold(
    [input, ...runs.map((run) => run.input)].every((seen) => isDeepStrictEqual(seen, call?.input)),
    `${id} has another input than was sent`,
  );
  // A cancelled call ends as `cancelled` and not `unknown`. Its warning is checked below.
  if (input.server && runs.length > 0 && state !== "cancelled")
    hold(state === "unknown", `${id} is ${state}, though its server took the request and never answered`);
  if (state === "succeeded")
    hold(
      runs.some(({ attempt }) => attempt === attempts),
      `${id} succeeded without its effect`,
    );
  else if (effect === "external" && !idempotent && runs.length > 0) {
    const isWarned = state === "unknown" || /may have taken effect/.test(error?.message);
    hold(isWarned, `${id} took effect, and is reported as ${state}: ${error?.message}`);
  }
}
