/**
 * Opens a session and a plan whose jobs the subject `checkedBy` checks. `terms` are those of `session.create`.
 * Resolves with the plan's entry in the record, and the session's token.
 */
export async function openOwnPlan({ operator, record }, checkedBy, terms, tool_budget = undefined) {
  const { id: session, token } = await operator.call("session.create", terms);
  record.sessions[session] = { id: session, max_cost: terms.max_cost };
  const { id } = await operator.call("plan.create", { session, guardrails: { tool_budget } });
  record.plans[id] = { id, session, profile: terms.profile, tool_budget, checkedBy, states: [] };
  return { plan: record.plans[id], token };
}

export async function closeOwnPlan({ operator }, plan) {
  await operator.insist("plan.close", { id: plan.id });
}
