// The checks that depend only on the tool, and so are made once for each tool and policy.
import { firstRestriction } from "./command-tools.ts";
import type { Question, Refusal, ToolFacts } from "./facts.ts";
import { firstMatch } from "./globs.ts";
import type { Guardrails } from "./guardrails.ts";
import type { Profile } from "./profile.ts";

const TRY_ANOTHER = "Do not call it again; use another tool or tell the operator.";

export function denylistRefusal({ guards }: Profile, { name }: ToolFacts): Refusal | undefined {
  const glob = firstRestriction(guards.tool_denylist, name)?.glob;
  if (glob === undefined) return undefined;
  const message = `${name} is on the profile's denylist ("${glob}"). ${TRY_ANOTHER}`;
  return { code: "tool_denied", rule: "guards.tool_denylist", message };
}

export function fitnessRefusal({ guards, safety }: Profile, tool: ToolFacts): Refusal | undefined {
  const refuse = (code: string, rule: string, why: string): Refusal => ({
    code,
    rule,
    message: `${tool.name} ${why}. ${TRY_ANOTHER}`,
  });
  const categories = safety.allowed_skill_categories;

  if (guards.tool_allowlist && !firstMatch(guards.tool_allowlist, tool.name)) {
    return refuse("tool_not_allowed", "guards.tool_allowlist", "is not on the profile's allowlist");
  }
  if (tool.unsafe && !safety.allow_unsafe_tools) {
    return refuse(
      "unsafe_tool",
      "safety.allow_unsafe_tools",
      "is marked unsafe, and the profile allows no unsafe tools",
    );
  }
  if (categories.length > 0 && !categories.includes(tool.category)) {
    const why = `is in the category "${tool.category}", and the profile allows only ${categories.join(", ")}`;
    return refuse("category_not_allowed", "safety.allowed_skill_categories", why);
  }
  if (tool.unsandboxed && safety.require_sandbox) {
    const why = `would run outside a sandbox, which the profile requires: ${tool.unsandboxed}`;
    return refuse("sandbox_required", "safety.require_sandbox", why);
  }
  if (tool.unsandboxed && guards.hidden_paths.length > 0) {
    const why = `would run outside a sandbox, where no file can be hidden from it: ${tool.unsandboxed}`;
    return refuse("sandbox_required", "guards.hidden_paths", why);
  }
  if (tool.uncheckpointed && safety.require_checkpoints) {
    const why = `would write without a checkpoint, which the profile requires: ${tool.uncheckpointed}`;
    return refuse("checkpoint_required", "safety.require_checkpoints", why);
  }
  return undefined;
}

export const HUMAN_APPROVAL: Question = {
  rule: "safety.require_human_approval",
  message: "The profile has a person approve everything (require_human_approval).",
};

export function questionsOfTool(
  { guards, safety }: Profile,
  guardrails: Guardrails,
  tool: ToolFacts,
): Question[] {
  const questions: Question[] = [];
  if (tool.requires_approval) {
    questions.push({
      rule: "tool.requires_approval",
      message: `${tool.name} always needs approval (requires_approval).`,
    });
  }
  if (safety.require_human_approval) questions.push(HUMAN_APPROVAL);
  if (guards.require_approval_for_writes && tool.effect !== "read") {
    const message =
      "The profile asks before every call that changes something (require_approval_for_writes).";
    questions.push({ rule: "guards.require_approval_for_writes", message });
  }
  const glob = firstRestriction(guardrails.required_confirmations, tool.name)?.glob;
  if (glob !== undefined) {
    const message = `The plan asks for confirmation of "${glob}" (required_confirmations).`;
    questions.push({ rule: "guardrails.required_confirmations", message });
  }
  return questions;
}
