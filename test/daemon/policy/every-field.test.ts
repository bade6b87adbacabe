// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
// A setting that can be stored must be enforced: each field of the schemas needs a row here.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { guardrailsSchema } from "../../../runtime/policy/guardrails.ts";
import { automationProfileSchema, safetyProfileSchema } from "../../../runtime/policy/profile.ts";
import { fatesOf, startWith } from "../../support/policy.ts";
import { scratch } from "../../support/system.ts";

/** Fields that only describe a profile, and so need no row. */
const LABELS = ["$schema", "name", "description"];

/** Makes these calls, and gives the outcome of the last. */
const last =
  (...calls) =>
  async (daemon, agent) =>
    (await fatesOf(daemon, agent, calls)).at(-1);

async function paidInTwoPlans(daemon, agent) {
  await agent.submit("paid");
  const { id } = await agent.call("plan.create");
  return last(["paid", {}, { plan: id }])(daemon, agent);
}

async function readLate(daemon, agent) {
  await sleep(60);
  return last("read")(daemon, agent);
}

/** Writes a file, and then asks for a rollback or an apply. */
const afterWrite = (method) => async (_, agent) => {
  await agent.submit("fs.write", { path: "a", content: "a" });
  const { id } = agent.plan;
  const [{ id: checkpoint }] = (await agent.call("plan.checkpoints", { id })).checkpoints;
  const { approval, workspace, changed_files } = await agent.call(
    method,
    method === "plan.apply" ? { id } : { id, checkpoint },
  );
  expect(method === "plan.apply" ? existsSync(join(workspace, "a")) : changed_files === 0).toBe(!approval);
  return approval ? "asked" : "ran";
};

const site = createServer((_, response) => response.end());
await once(site.listen(0, "127.0.0.1"), "listening");
afterAll(() => void site.close());
const SITE = `127.0.0.1:${site.address().port}`;

async function connectsOut(_, agent) {
  const { output } = await agent.submit("shell.exec", { command: `curl -s --noproxy '' http://${SITE}/` });
  return output.blocked_hosts ? "blocked" : "ran";
}

const FAILS = ["read", { fail: 1 }];
const IN_STEP = ["read", {}, { step: "one" }];
const rule = (fields) => [{ tool: "read", when: "true", then: "deny", ...fields }];

/**
 * By field: `act` ends in `fate` when the field is set to `strict`, and in "ran"
 * (or `otherwise`) when it is `lax` or left out. `also` holds other settings that
 * the case needs in the field's section, `base` outside it.
 */
const ENFORCEMENT = {
  extends: { strict: "manual", act: last("read"), fate: "asked" },
  unattended: { strict: true, act: last("guarded"), fate: "approval_unavailable", otherwise: "asked" },
  "thresholds.start_execute": { strict: 1, act: last("write"), fate: "asked" },
  "thresholds.read_call": { strict: 1, act: last("read"), fate: "asked" },
  "thresholds.write_call": { strict: 1, act: last("write"), fate: "asked" },
  "thresholds.external_call": { strict: 1, act: last("send"), fate: "asked" },
  "thresholds.rollback": { strict: 1, act: afterWrite("plan.rollback"), fate: "asked" },
  "thresholds.apply": { strict: 1, lax: 0, act: afterWrite("plan.apply"), fate: "asked" },

  "safety.require_sandbox": { strict: true, lax: false, act: last("worker"), fate: "sandbox_required" },
  "safety.require_checkpoints": {
    strict: true,
    lax: false,
    also: { require_sandbox: false },
    act: last("worker.write"),
    fate: "checkpoint_required",
  },
  "safety.allow_unsafe_tools": { strict: false, lax: true, act: last("unsafe"), fate: "unsafe_tool" },
  "safety.require_human_approval": { strict: true, act: last("read"), fate: "asked" },
  "safety.allowed_skill_categories": {
    strict: ["text"],
    lax: ["text", "general"],
    act: last("read"),
    fate: "category_not_allowed",
  },
  "safety.max_cost_per_plan": { strict: 1.99, lax: 2, act: last("paid", "paid"), fate: "budget_exceeded" },
  "safety.max_total_cost": { strict: 1.99, lax: 2, act: paidInTwoPlans, fate: "budget_exceeded" },
  "safety.max_retries_per_step": {
    strict: 0,
    lax: 1,
    act: last(FAILS, FAILS),
    fate: "retry_limit",
    otherwise: "failed",
  },

  "guards.require_approval_for_apply": {
    strict: true,
    base: { thresholds: { apply: 0 } },
    act: afterWrite("plan.apply"),
    fate: "asked",
  },
  "guards.allowed_hosts": { strict: [], lax: [SITE], act: connectsOut, fate: "blocked" },
  "guards.tool_denylist": { strict: ["re*"], lax: ["write"], act: last("read"), fate: "tool_denied" },
  "guards.tool_allowlist": { strict: [], lax: ["{read,write}"], act: last("read"), fate: "tool_not_allowed" },
  "guards.max_tool_calls_per_step": { strict: 1, lax: 2, act: last(IN_STEP, IN_STEP), fate: "call_limit" },
  "guards.max_total_cost": { strict: 1.99, lax: 2, act: last("paid", "paid"), fate: "budget_exceeded" },
  "guards.require_approval_for_writes": { strict: true, act: last("write"), fate: "asked" },
  "guards.hidden_paths": {
    strict: ["a"],
    lax: ["b"],
    act: last(["fs.write", { path: "a", content: "a" }]),
    fate: "failed",
  },
  "guards.max_consecutive_failures": { strict: 1, lax: 2, act: last(FAILS, "read"), fate: "breaker_open" },
  "guards.rules[].tool": {
    strict: rule(),
    lax: rule({ tool: "write" }),
    act: last("read"),
    fate: "tool_denied",
  },
  "guards.rules[].when": {
    strict: rule(),
    lax: rule({ when: "false" }),
    act: last("read"),
    fate: "tool_denied",
  },
  "guards.rules[].then": {
    strict: rule(),
    lax: rule({ then: "ask" }),
    act: last("read"),
    fate: "tool_denied",
    otherwise: "asked",
  },

  "guardrails.max_steps": { strict: 1, lax: 2, act: last("read", "read"), fate: "step_limit" },
  "guardrails.tool_budget": { strict: 1.99, lax: 2, act: last("paid", "paid"), fate: "budget_exceeded" },
  "guardrails.required_confirmations": { strict: ["r*"], lax: ["write"], act: last("read"), fate: "asked" },
  "guardrails.max_wall_clock_s": { strict: 0.05, lax: 3600, act: readLate, fate: "wall_clock_limit" },
};

const branchesOf = (schema) => schema.anyOf?.flatMap(branchesOf) ?? [schema];

function leavesOf(schema, path) {
  const inner = branchesOf(schema).flatMap(({ properties = {}, items }) => [
    ...Object.entries(properties).flatMap(([key, field]) => leavesOf(field, path ? `${path}.${key}` : key)),
    ...(items?.properties ? leavesOf(items, `${path}[]`) : []),
  ]);
  return inner.length > 0 ? inner : [path];
}

const fieldsOf = (schema, prefix = "") =>
  leavesOf(z.toJSONSchema(schema, { io: "input" }), "")
    .filter((field) => !LABELS.includes(field))
    .map((field) => prefix + field);

test("every field of the profile and guardrail schemas has a row, and every row a field", () => {
  const fields = new Set([
    ...fieldsOf(automationProfileSchema),
    ...fieldsOf(safetyProfileSchema, "safety."),
    ...fieldsOf(guardrailsSchema, "guardrails."),
  ]);
  expect(Object.keys(ENFORCEMENT).sort()).toEqual([...fields].sort());
});

/** The arguments of `daemon.agent` that set one field. */
function setting(field, value, also, base) {
  const [section, key] = field.replace(/\[].*/, "").split(".");
  const fields = { ...also, [key]: value };
  if (section === "guardrails") return { guardrails: fields };
  return { profile: key ? { ...base, [section]: fields } : value === undefined ? {} : { [section]: value } };
}

async function byName(daemon, { profile }) {
  const name = crypto.randomUUID();
  await daemon.call("safety_profile.add", { profile: { name, ...profile.safety } });
  return { profile: { safety: name } };
}

test.each([
  ["in an automation profile or in guardrails", "", (_, params) => params],
  ["in a safety profile that is named", "safety.", byName],
])("each field is enforced %s", async (_, prefix, place) => {
  const daemon = await startWith([
    "read",
    "write",
    "send",
    "paid",
    "unsafe",
    "worker",
    "worker.write",
    "guarded",
  ]);
  const rows = Object.entries(ENFORCEMENT).filter(([field]) => field.startsWith(prefix));
  for (const [field, { strict, lax, also, base, act, fate, otherwise = "ran" }] of rows) {
    const under = async (value) =>
      act(
        daemon,
        await daemon.agent({
          workspace: scratch(),
          ...(await place(daemon, setting(field, value, also, base))),
        }),
      );
    expect(fate, field).not.toBe(otherwise);
    expect.soft([await under(strict), await under(lax)], field).toEqual([fate, otherwise]);
  }
});
