// Helpers for the tests of the operator's grants.

export const remember = (daemon, id, scope) =>
  daemon.call("approval.decide", { id, decision: "approve", remember: scope });

/** The grants that were made from this agent's approvals, newest first. */
export async function grantsOf(daemon, agent) {
  return (await daemon.call("grant.list")).grants.filter(({ session }) => session === agent.session.id);
}

/** The same agent, with a new plan. */
export async function anotherPlan(agent) {
  const plan = await agent.call("plan.create");
  const submit = (tool, input = {}, more = {}) =>
    agent.call("job.submit", { plan: plan.id, tool, input, ...more });
  return { ...agent, plan, submit };
}
