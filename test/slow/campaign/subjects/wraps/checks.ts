// Checks the wrapped agents by docs/guide/wrap.md and wrapped-clients.md. Each write appends its step's tag to a file.
import { ofType } from "../../checker/indexed.ts";
import { requestChecks } from "../models/checks.ts";

const ofRequests = requestChecks("wraps");

const hookJobs = (facts) => facts.jobsOfSubject("wraps").filter(({ tool }) => tool.startsWith("agent."));

/** The writes in their order, each with its hook's job, and with how many copies of it the apply brought. */
export function stepsIn(facts) {
  const jobs = new Map(hookJobs(facts).map((job) => [job.input.tag, job]));
  const stepsOfPlan = Map.groupBy(facts.wraps.steps, ({ plan }) => plan);
  return facts.wraps.applies.flatMap(({ plan, found, rolledBackTo }) => {
    const steps = stepsOfPlan.get(plan) ?? [];
    const kept = rolledBackTo ? steps.findIndex(({ tag }) => tag === rolledBackTo) : steps.length;
    return steps.map((step, index) => {
      const copies = (found[step.file] ?? "").split(/[ ,]/).filter((word) => word === step.tag).length;
      return {
        ...step,
        job: jobs.get(step.tag),
        copies,
        hasRun: step.wrote || copies > 0,
        isRolledBack: index >= kept,
      };
    });
  });
}

/** Whether the agent never got its hook's answer, and the job shows that none can have been a yes. */
export const isUnanswered = ({ job, wrote }) => wrote !== false && job?.state !== "succeeded";

export const CHECKS = {
  P1(facts, hold) {
    ofRequests.P1(facts, hold);
    for (const { tag, tool, job, reported_ms = Infinity } of stepsIn(facts).filter((it) => it.hasRun)) {
      const [admission] = ofType(job?.events ?? [], "job.admitted");
      hold(
        Date.parse(admission?.at) <= reported_ms,
        `the write ${tag} ran before any admission that the log has kept`,
      );
      hold(tool !== "Banned", `the write ${tag} ran though the profile refuses its tool`);
    }
    const tags = new Set(facts.wraps.steps.map(({ tag }) => tag));
    for (const { id, input } of hookJobs(facts))
      hold(tags.has(input.tag), `${id} is a job that no hook has asked for`);
  },
  P2(facts, hold) {
    ofRequests.P2(facts, hold);
    for (const { id, tool, cost } of facts.jobsOfSubject("wraps"))
      if (!tool.startsWith("model.")) hold(cost === 0, `${id} (${tool}) is free, and was charged ${cost}`);
  },
  P3(facts, hold) {
    for (const { tag, decision, hasRun } of stepsIn(facts).filter(({ tool }) => tool === "Deploy"))
      hold(!hasRun || decision === "approve", `the write ${tag} ran without the operator's yes`);
  },
  P4(facts, hold) {
    ofRequests.P4(facts, hold);
    const endsOf = Map.groupBy(ofType(facts.events, "wrap.ended"), ({ context }) => context.process);
    const logged = ofType(facts.events, "wrap.started").map(({ context }) => context.process);
    for (const process of new Set([...logged, ...facts.wraps.acknowledged]))
      hold(endsOf.get(process)?.length === 1, `the wrapped run ${process} did not end exactly once`);
  },
  P5(facts, hold) {
    ofRequests.P5(facts, hold);
    const { starts, leftAfterKills } = facts.wraps;
    for (const { hasKey } of starts)
      hold(!hasKey, "a wrapped agent found the key in its variables or settings");
    for (const left of leftAfterKills)
      hold(left.length === 0, `a wrapped agent outlived its daemon: ${left}`);
  },
  P6(facts, hold) {
    for (const { tag, wrote, copies, isRolledBack } of stepsIn(facts)) {
      const fair = isRolledBack ? [0] : wrote ? [1] : [0, 1];
      const how = isRolledBack ? "rolled back" : "made";
      hold(
        fair.includes(copies),
        `the write ${tag} was ${how}, and the apply brought ${copies} copies of it`,
      );
    }
  },
  P8(facts, hold) {
    for (const { tag, hasRun } of stepsIn(facts).filter(isUnanswered))
      hold(!hasRun, `the write ${tag} ran though its hook got no yes`);
  },
};
