// A second, simple implementation of the policy, sharing no code with runtime/. Money is in whole cents.

const matches = (glob, name) =>
  new RegExp(`^${glob.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(name);
const listed = (globs, name) => globs.some((glob) => matches(glob, name));
/** The built-in tools whose restrictions also hold for another tool. */
const LIKE = {
  "shell.start": ["shell.exec"],
  "shell.write": ["shell.exec"],
  "agent.Bash": ["shell.exec"],
  "agent.Read": ["fs.read"],
  "agent.apply_patch": ["fs.write", "fs.edit"],
};
const restricts = (glob, name) => [name, ...(LIKE[name] ?? [])].some((it) => matches(glob, it));
const restricted = (globs, name) => globs.some((glob) => restricts(glob, name));
const over = (amount, cap) => cap !== null && amount > cap;

/** Each CEL condition of the cases, in JavaScript. Undefined means that it cannot be evaluated. */
export const CONDITIONS = {
  true: () => true,
  false: () => false,
  "input.amount > 100": ({ amount }) => (typeof amount === "number" ? amount > 100 : undefined),
  "has(input.amount)": (input) => "amount" in input,
};

export function confidence({ tool, record }) {
  const risk = tool.unsafe ? 1 : { read: 0, write: 0.4, external: 0.8 }[tool.effect];
  return (
    0.3 * ((record.successes + 1) / (record.jobs + 2)) +
    0.2 * Math.min(1, record.applied_plans / 10) +
    0.3 * (1 - risk) +
    0.2 * (1 - Math.min(1, record.changed_files / 50))
  );
}

/** Returns "allow", "granted" if a grant decides, "ask", or the code of the refusal. */
export function decide(scene) {
  const { thresholds, unattended, safety, guards, guardrails, tool, input, step, used, caps } = scene;
  const rules = guards.rules.filter((rule) => restricts(rule.tool, tool.name));
  const fires = (then) => rules.some((rule) => rule.then === then && CONDITIONS[rule.when](input));
  const brokenRule = rules.some((rule) => CONDITIONS[rule.when](input) === undefined);
  const planCaps = [safety.max_cost_per_plan, guards.max_total_cost, guardrails.tool_budget];
  const sessionCaps = [safety.max_total_cost, caps.session];
  const categories = safety.allowed_skill_categories;

  const refusals = [
    ["tool_denied", restricted(guards.tool_denylist, tool.name) || fires("deny") || brokenRule],
    ["tool_not_allowed", guards.tool_allowlist !== null && !listed(guards.tool_allowlist, tool.name)],
    ["unsafe_tool", tool.unsafe && !safety.allow_unsafe_tools],
    ["category_not_allowed", categories.length > 0 && !categories.includes(tool.category)],
    ["sandbox_required", safety.require_sandbox && tool.runtime === "worker"],
    ["sandbox_required", guards.hidden_paths.length > 0 && tool.runtime === "worker"],
    ["checkpoint_required", safety.require_checkpoints && tool.effect === "write" && !scene.can_checkpoint],
    ["wall_clock_limit", over(scene.elapsed_s, guardrails.max_wall_clock_s)],
    ["step_limit", step.is_new && over(scene.steps + 1, guardrails.max_steps)],
    ["call_limit", over(step.calls + 1, guards.max_tool_calls_per_step)],
    ["retry_limit", step.is_retry && over(step.retries + 1, safety.max_retries_per_step)],
    ["budget_exceeded", planCaps.some((cap) => over(used.plan + tool.cost, cap))],
    ["budget_exceeded", sessionCaps.some((cap) => over(used.session + tool.cost, cap))],
    ["budget_exceeded", over(used.day + tool.cost, caps.day)],
    ["breaker_open", scene.breaker_open],
  ];
  const refusal = refusals.find(([, applies]) => applies);
  if (refusal) return refusal[0];

  // The margin keeps a sum such as 0.1 + 0.2 from deciding a tie.
  const doubts = (threshold) => threshold === 1 || confidence(scene) < threshold - 1e-9;
  const changes = tool.effect !== "read";
  const insists =
    tool.requires_approval ||
    safety.require_human_approval ||
    (guards.require_approval_for_writes && changes) ||
    fires("ask") ||
    restricted(guardrails.required_confirmations, tool.name);
  const isDoubted =
    (changes && scene.phase === "strategize" && doubts(thresholds.start_execute)) ||
    doubts(thresholds[`${tool.effect}_call`]);
  if ((!insists && !isDoubted) || scene.approved) return "allow";
  if (unattended) return "approval_unavailable";
  return scene.granted && !insists ? "granted" : "ask";
}
