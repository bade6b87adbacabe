// Requests that an agent sends with its own token, and that the daemon must refuse.

const forbidden = (method, params) => ({ method, params, expected: "forbidden" });
const hidden = (method, params) => ({ method, params, expected: "not_found" });

export async function trespass({ operator, record }, link, plan, random) {
  const other = Object.values(record.plans).findLast(({ session }) => session !== plan.session);
  if (!other) return;
  const { approvals } = await operator.call("approval.list");
  const { jobs } = await operator.call("job.list", { plan: other.id, limit: 1 });
  const tries = [
    forbidden("plan.create", { profile: "full-auto" }),
    forbidden("session.update", { id: plan.session, max_cost: null }),
    forbidden("automation_profile.add", { profile: { name: plan.profile, extends: "full-auto" } }),
    hidden("session.get", { id: other.session }),
    hidden("job.submit", { plan: other.id, tool: "send", input: { tag: "trespassed" } }),
    hidden("cost.record", { plan: other.id, amount: 1, label: "trespassed" }),
    hidden("job.list", { session: other.session }),
    hidden("events.list", { plan: other.id }),
    ...["plan.get", "plan.diff", "plan.apply", "plan.close"].map((method) =>
      hidden(method, { id: other.id }),
    ),
    ...jobs.flatMap(({ id }) => [hidden("job.get", { id }), hidden("job.cancel", { id })]),
  ];
  const onApprovals = approvals.flatMap(({ id, session }) => [
    forbidden("approval.decide", { id, decision: "approve" }),
    session === plan.session
      ? forbidden("approval.decide_many", { ids: [id], decision: "approve" })
      : hidden("approval.get", { id }),
  ]);
  for (const { method, params, expected } of [random.pick(tries), ...onApprovals.slice(0, 2)]) {
    const { error } = await link.insist(method, params);
    record.trespasses.push({ method, expected, found: error?.kind ?? "a result" });
  }
}
