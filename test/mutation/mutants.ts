// Each check of the gate, the edit that disables it, and the test that must then fail.

/** A file under test/, and how the test's title begins. */
const TESTS = {
  refusals: ["daemon/policy/order", "a call that breaks every rule"],
  retries: ["daemon/policy/order", "the limit on calls comes before"],
  questions: ["daemon/policy/order", "all that asks makes one approval"],
  judgedAgain: ["daemon/policy/order", "the refusals run again after an approval"],
  caps: ["daemon/policy/order", "a cap of 0 admits only free calls"],
  processGrants: ["daemon/processes/processes", "a tool needs its grants"],
  otherProcess: ["daemon/processes/processes", "an unknown or ended process"],
  asCommand: ["daemon/processes/policy", "a denylist that names shell.exec"],
  rules: ["daemon/policy/rules", "a rule holds, does not hold"],
  confidence: ["daemon/gate/corners", "a threshold below 1 asks"],
  loosened: ["daemon/gate/corners", "a plan cannot loosen"],
  neverOffered: ["daemon/policy/autonomy", "an unattended plan is not offered"],
  tiers: ["daemon/policy/tiers", "an agent names only what its session allows"],
  pause: ["daemon/policy/controls", "a pause holds back one plan"],
  closed: ["daemon/policy/controls", "cancelling a plan and revoking a session"],
  once: ["daemon/gate/approvals", "an approval runs the stored call once"],
  denial: ["daemon/gate/approvals", "a denial gives its reason"],
  expiry: ["daemon/gate/approvals", "an approval that expires"],
  flood: ["daemon/gate/money", "a flood of calls gets exactly"],
  reported: ["daemon/gate/corners", "a cost that a running tool reports"],
  key: ["daemon/jobs/jobs", "an idempotency key names one call"],
  queue: ["daemon/gate/corners", "a session's open jobs are bounded"],
  roles: ["daemon/server/server", "an agent may call only its own methods"],
  privacy: ["daemon/server/server", "to an agent, another session's things"],
  suspended: ["daemon/mcp/upstream", "a tool that has changed is suspended"],
  diff: ["daemon/files/apply", "an approval, or a digest, covers only"],
  rollback: ["daemon/files/apply", "a rollback passes the gate"],
  pausedApply: ["daemon/files/apply", "nothing is applied or rolled back under"],
  marked: ["daemon/files/user-edits", "an apply that no person approves"],
  quota: ["daemon/files/quota", "a command that fills the disk with a file"],
  readOnly: ["daemon/files/file-tools", "a tool that may only read"],
  noWorkspace: ["daemon/tools/isolate", "an isolate has nothing of Node's"],
  nested: ["daemon/gate/corners", "a nested call needs its grant"],
  unrecorded: ["daemon/gate/corners", "a call whose admission is not on disk"],
  undecided: ["daemon/gate/corners", "a call that the policy cannot decide on"],
  denylist: ["daemon/gate/corners", "the denylist refuses by itself"],
  changed: ["daemon/gate/corners", "a tool that has changed"],
  inputs: ["daemon/gate/corners", "a session's open inputs"],
  allJobs: ["daemon/gate/corners", "all sessions' open jobs"],
  apply: ["daemon/gate/corners", "an apply asks where the profile says so"],
  fetch: ["daemon/gate/corners", "ctx.fetch sends nothing"],
  depth: ["daemon/gate/corners", "calls nest as deep"],
  registryToken: ["daemon/packages/install", "the token is not added for publishing"],
  cachesApart: ["daemon/packages/caches", "a cache lasts between a project's plans"],
  hiddenFiles: ["daemon/files/hidden-paths", "file tools neither show nor change"],
  hiddenPrograms: ["daemon/files/hidden-paths", "a command finds no hidden file"],
  hiddenWrites: ["daemon/files/hidden-paths", "what a command writes at a hidden path"],
  hiddenApply: ["daemon/files/hidden-paths", "an apply is refused if a file would replace"],
  hiddenSandbox: ["daemon/files/hidden-paths", "a tool outside the sandbox is refused"],
  hiddenReadPaths: ["daemon/files/hidden-paths", "a server's read_paths do not show"],
  permit: ["unit/architecture", "a permit works once"],
  https: ["unit/sandbox/network-lookup", "a refusal comes before any lookup"],
  address: ["unit/sandbox/network-lookup", "a granted name that leads to loopback"],
};

/** By file: the name, the test, text that the file holds exactly once, and what takes its place, by default `false`. */
// biome-ignore format: one mutant to a line
const BY_FILE = {
  "runtime/tool-runtime.ts": [
    ["gate obeys a refusal", "refusals", 'ruling.verdict === "deny"', 'ruling.verdict === "deny" && !ruling.grounds'],
    ["gate obeys a question", "once", 'ruling.verdict === "ask"'],
    ["gate obeys a pause", "pause", "!this.#scheduler.mayStart(", "false && !this.#scheduler.mayStart("],
    ["permit follows the commit", "unrecorded", "tx.afterCommit(() => {", "((now) => now())(() => {"],
    ["approval_expired", "expiry", '"expired", null', '"approved", null'],
  ],
  "sandbox/net/packages/credentials.ts": [
    ["a registry's token is for reading", "registryToken", 'method !== "GET" && method !== "HEAD"'],
    ["a registry's token is for packages", "registryToken", "isOnRoute(it, url)", "true"],
  ],
  "sandbox/process/contents/package-caches.ts": [
    ["projects' caches are apart", "cachesApart", 'hash("sha256", workspace)', 'hash("sha256", "")'],
  ],
  "runtime/plans/stages.ts": [
    ["guards.hidden_paths hides files", "hiddenFiles", "ignoreLinesOf(guards.hidden_paths)", "[]"],
    ["guards.hidden_paths forces a copy", "hiddenPrograms", "problem = this.#hidesFiles(plan)", "problem = false"],
  ],
  "runtime/plans/transfers.ts": [["guards.hidden_paths spares folders", "hiddenApply", "plan.ended_ms === null ?", "false ?"]],
  "sandbox/files/tree/search.ts": [["guards.hidden_paths in a search", "hiddenFiles", "!tree.hidden.has(path, false)", "true"]],
  "sandbox/files/changes/draft.ts": [["guards.hidden_paths is not staged", "hiddenWrites", "this.#complete(desired)", "this.#complete(all)"]],
  "sandbox/process/bubblewrap/jail.ts": [["guards.hidden_paths in read_paths", "hiddenReadPaths", "hidden?.hasRules"]],
  "runtime/gate/judge.ts": [
    ["policy_error", "undecided", "log.error(", "throw error; log.error("],
    ["plan_closed", "closed", "plan.ended_ms !== null"],
    ["unknown_tool", "refusals", "tools.find(job.tool)", "tools.find(job.tool) ?? tools.tools.at(-1)"],
    ["tool_suspended mcp.accept", "suspended", "if (tool.suspended)", "if (false)"],
    ["invalid_input", "refusals", "if (misfit)", "if (false)"],
    ["retry_limit tool.idempotent", "changed", "!tool.manifest.idempotent"],
    ["queue_full session's jobs", "queue", "LIMITS.open_jobs_per_session", "Infinity"],
    ["queue_full session's inputs", "inputs", "LIMITS.open_input_bytes_per_session", "Infinity"],
    ["queue_full all jobs", "allJobs", "own.jobs > 0"],
    ["approval is for one version", "changed", "approval.covers === tool.version", "true"],
    ["approval.covers asks again", "changed", "!approval || isApproved", "true"],
  ],
  "runtime/gate/counters.ts": [
    ["holds count for the plan", "flood", "plan_micros:", "plan_micros: plan.spent, unused:"],
    ["holds count for the session", "flood", "session_micros:", "session_micros: session.spent, unused:"],
    ["holds count for the day", "flood", "day_micros:", "day_micros: store.spend.today(), unused:"],
  ],
  "runtime/jobs/transitions.ts": [["admission holds the cost", "flood", "held: tool.facts.cost", "held: 0"]],
  "runtime/policy/policy.ts": [
    ["tool_denied by a rule", "refusals", 'rule.then === "deny"'],
    ["tool_denied by a failing rule", "rules", "result === false", "result !== true"],
    ["a rule asks", "questions", "questions.push({ rule: id", "void ({ rule: id"],
    ["breaker_open guards.max_consecutive_failures", "judgedAgain", "counters.breaker_open"],
    ["breaker_open for an apply", "apply", "record.breaker_open"],
    ["approval overrides no refusal", "judgedAgain", "if (refusal) ", "if (refusal && !approved) "],
    ["thresholds.start_execute", "questions", "if (phaseQuestion)", "if (false)"],
    ["threshold of a call", "questions", "if (callQuestion)", "if (false)"],
    ["threshold of an apply", "apply", "  this.#autonomy.question(operation, assessment.confidence),", ""],
    ["safety.require_human_approval for an apply", "apply", "safety.require_human_approval"],
    ["guards.require_approval_for_apply", "apply", "&& APPLY_APPROVAL", "&& false"],
    ["approval_unavailable", "rollback", "&& unanswerable(questions)", "&& undefined"],
  ],
  "runtime/policy/tool-checks.ts": [
    ["tool_denied guards.tool_denylist", "denylist", "(guards.tool_denylist,", "([],"],
    ["tool_not_allowed", "refusals", "guards.tool_allowlist &&", "false &&"],
    ["unsafe_tool", "refusals", "!safety.allow_unsafe_tools"],
    ["category_not_allowed", "refusals", "categories.length > 0"],
    ["sandbox_required", "refusals", "&& safety.require_sandbox", "&& false"],
    ["guards.hidden_paths needs a sandbox", "hiddenSandbox", "guards.hidden_paths.length > 0"],
    ["checkpoint_required", "refusals", "&& safety.require_checkpoints", "&& false"],
    ["tool.requires_approval", "questions", "(tool.requires_approval)", "(false)"],
    ["safety.require_human_approval", "questions", "(safety.require_human_approval)", "(false)"],
    ["guards.require_approval_for_writes", "questions", "guards.require_approval_for_writes &&", "false &&"],
    ["guardrails.required_confirmations", "questions", "(guardrails.required_confirmations,", "([],"],
  ],
  "runtime/policy/limit-checks.ts": [
    ["wall_clock_limit guardrails.max_wall_clock_s", "refusals", "max_wall_clock_s !== null"],
    ["step_limit guardrails.max_steps", "refusals", "max_steps !== null"],
    ["call_limit guards.max_tool_calls_per_step", "refusals", "max_tool_calls_per_step !== null"],
    ["retry_limit safety.max_retries_per_step", "retries", "> safety.max_retries_per_step", "> Infinity"],
    ["budget_exceeded counts the call", "caps", "committed + cost <=", "committed <="],
    ["budget_exceeded safety.max_cost_per_plan", "caps", "(safety.max_cost_per_plan)", "(null)"],
    ["budget_exceeded guards.max_total_cost", "caps", "(guards.max_total_cost)", "(null)"],
    ["budget_exceeded guardrails.tool_budget", "caps", "(guardrails.tool_budget)", "(null)"],
    ["budget_exceeded safety.max_total_cost", "caps", "(safety.max_total_cost)", "(null)"],
    ["budget_exceeded session.max_cost", "caps", ", session_cap)", ", null)"],
    ["budget_exceeded config.max_daily_cost", "flood", ", day_cap)", ", null)"],
  ],
  "runtime/policy/autonomy-controller.ts": [
    ["confidence is weighed", "confidence", "confidence >= threshold", "true"],
    ["threshold 1 always asks", "neverOffered", "threshold < 1", "true"],
  ],
  "runtime/policy/guardrails.ts": [["guardrails only tighten", "loosened", "Math.min(a, b)", "b"]],
  "runtime/plans/create.ts": [["agent names only allowed profiles", "tiers", "if (byAgent)", "if (false)"]],
  "runtime/api/dispatch.ts": [["agent cannot call as operator", "roles", 'role === "operator"', "role === null"]],
  "runtime/api/caller.ts": [["agent sees only its own", "privacy", "caller.session === owner", "true"]],
  "runtime/api/approvals.ts": [
    ["approval_denied", "denial", '"approved" : "denied"', '"approved" : "approved"'],
    ["approval is decided once", "once", 'if (state !== "pending") throw', "if (false) throw"],
  ],
  "runtime/gate/operation-gate.ts": [
    ["approval is for one diff", "diff", "pending?.covers !== covers"],
    ["changed_by_user", "marked", 'needsPerson && authority === "agent"'],
    ["paused agent cannot apply", "pausedApply", "tx.settings.isPaused"],
    ["paused plan cannot apply", "pausedApply", 'plan.state === "paused"'],
  ],
  "runtime/plans/operations.ts": [
    ["no apply under a write", "pausedApply", "if (writing)", "if (false)"],
    ["ended plan cannot apply", "pausedApply", "if (plan.ended_ms !== null) throw", "if (false) throw"],
  ],
  "runtime/jobs/new-job.ts": [["key names one input", "key", "first.digest === digest", "true"]],
  "sandbox/contract/permit.ts": [["a permit is used once", "permit", "if (this.#used)", "if (false)"]],
  "runtime/broker/broker.ts": [["reported cost is held", "reported", "held <= this.job.held", "true"]],
  "runtime/broker/attempt-files.ts": [
    ["grants.workspace to read", "noWorkspace", 'workspace === "none"'],
    ["grants.workspace to write", "readOnly", 'workspace === "write"', "true"],
  ],
  "runtime/broker/exec.ts": [["tool_error past the disk quota", "quota", 'permit.revoke({ code: "tool_error"', 'void ({ code: "tool_error"']],
  "runtime/broker/program-request.ts": [["grants.exec", "readOnly", "!tool.manifest.grants.exec"]],
  "runtime/broker/processes.ts": [
    ["grants.workspace for a process", "processGrants", '!["write", needed].includes(tool.manifest.grants.workspace)'],
  ],
  "runtime/jails/processes.ts": [["a process is its plan's alone", "otherProcess", "row?.plan === plan", "row"]],
  "runtime/policy/command-tools.ts": [["shell.start is judged as shell.exec", "asCommand", "COMMAND_FIELDS.has(tool)"]],
  "runtime/broker/tools.ts": [
    ["grants.tools", "nested", "!firstMatch(", "false && !firstMatch("],
    ["nested call repeats no effect", "nested", "!manifest.idempotent"],
    ["nested write in a write", "nested", "mayWrite(manifest)"],
    ["nesting is bounded", "depth", "chain.length > LIMITS.nesting_depth"],
  ],
  "runtime/broker/fetch.ts": [["effect bounds the method", "fetch", 'effect === "external"', "true"]],
  "sandbox/net/fetch.ts": [
    ["grants.network", "fetch", "!covers(terms.hosts, target)"],
    ["a name's address is granted", "address", "mayConnect(terms.hosts, address, port)", "true"],
  ],
  "sandbox/net/keyring.ts": [
    ["grants.secrets", "fetch", "!this.#granted.includes(name)"],
    ["secret.https", "https", 'url.protocol !== "https:"'],
    ["secret.hosts", "fetch", "!covers(parseHostRules(hosts), target)"],
  ],
};

export const MUTANTS = Object.entries(BY_FILE).flatMap(([source, rows]) =>
  rows.map(([name, test, from, to = "false"]) => {
    const [file, title] = TESTS[test];
    return { name, source, from, to, file: `test/${file}.test.ts`, title };
  }),
);

/** The source with the check disabled. */
export function mutate(text, { name, source, from, to }) {
  const parts = text.split(from);
  if (parts.length !== 2)
    throw new Error(
      `"${name}" needs \`${from}\` once in ${source}, and it is there ${parts.length - 1} times`,
    );
  return parts.join(to);
}
