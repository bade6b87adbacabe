import { AutonomyController, isThresholdQuestion, type TrackRecord } from "./autonomy-controller.ts";
import { firstRestriction, inputsForRules } from "./command-tools.ts";
import type { Assessment, Consent, Counters, Decision, Question, Refusal, ToolFacts } from "./facts.ts";
import type { Guardrails } from "./guardrails.ts";
import { BREAKER_OPEN, budgetRefusal, type Cap, countRefusal, frozenCaps, liveCaps } from "./limit-checks.ts";
import type { Profile, ThresholdName } from "./profile.ts";
import { type Condition, compileCondition, conditionInput, type Rule, type WithDeadline } from "./rules.ts";
import { denylistRefusal, fitnessRefusal, HUMAN_APPROVAL, questionsOfTool } from "./tool-checks.ts";

const CALLS = { read: "read_call", write: "write_call", external: "external_call" } as const;

const APPLY_APPROVAL: Question = {
  rule: "guards.require_approval_for_apply",
  message: "The profile asks before every apply (require_approval_for_apply).",
};

interface CompiledRule {
  id: string;
  rule: Rule;
  holds: Condition;
}

/** A rule, and the name by which it applies to some tool. */
type MatchedRule = CompiledRule & { name: string };

/** The part of a decision that depends only on the tool. It is worked out once for each tool. */
interface ToolFindings {
  denylisted: Refusal | undefined;
  unfit: Refusal | undefined;
  rules: MatchedRule[];
  questions: Question[];
}

/** A frozen profile and guardrails, compiled. Its answers depend on its arguments alone. */
export class Policy {
  readonly profile: Profile;
  readonly guardrails: Guardrails;
  readonly caps: Cap[];
  readonly #autonomy: AutonomyController;
  readonly #rules: CompiledRule[];
  readonly #findingsByTool = new WeakMap<ToolFacts, ToolFindings>();

  constructor(profile: Profile, guardrails: Guardrails, withDeadline: WithDeadline) {
    this.profile = profile;
    this.guardrails = guardrails;
    this.caps = frozenCaps(profile, guardrails);
    this.#autonomy = new AutonomyController(profile.thresholds);
    this.#rules = profile.guards.rules.map((rule, index) => ({
      id: `guards.rules[${index}]`,
      rule,
      holds: compileCondition(rule.when, withDeadline),
    }));
  }

  /** The first refusal is the answer. Only a call that nothing refuses can ask. `cost` is what it would hold. */
  decideCall(
    tool: ToolFacts,
    input: unknown,
    counters: Counters,
    consent?: Consent,
    cost = tool.cost,
  ): Decision {
    const findings = this.#findingsOf(tool);
    const questions = [...findings.questions];
    const refusal =
      findings.denylisted ??
      applyRules(findings.rules, tool.name, input, questions) ??
      findings.unfit ??
      countRefusal(this.profile, this.guardrails, counters) ??
      budgetRefusal(this.caps, cost, counters) ??
      budgetRefusal(liveCaps(counters), cost, counters) ??
      (counters.breaker_open ? BREAKER_OPEN : undefined);
    if (refusal) return { verdict: "deny", ...refusal };

    const assessment = this.#autonomy.assess(tool.unsafe ? "unsafe" : tool.effect, counters);
    const startsExecute = counters.phase === "strategize" && tool.effect !== "read";
    const phaseQuestion = startsExecute && this.#autonomy.question("start_execute", assessment.confidence);
    const operation = CALLS[tool.effect];
    const callQuestion = this.#autonomy.question(operation, assessment.confidence);
    if (phaseQuestion) questions.push(phaseQuestion);
    if (callQuestion) questions.push(callQuestion);
    if (consent === "approval") return { verdict: "allow", rule: consent, ...assessment };
    // An unattended profile refuses where another would ask, and a grant lifts no refusal.
    if (consent !== "grant" || this.profile.unattended || questions.length === 0)
      return this.#conclude(operation, questions, assessment);
    if (questions.every(isThresholdQuestion)) return { verdict: "allow", rule: consent, ...assessment };
    // The question about the plan's first change stays, since an approval answers it for all tools.
    const unanswered = questions.filter((question) => question !== callQuestion);
    return this.#conclude(operation, unanswered, assessment);
  }

  /** For a rollback or an apply, which count as writes. */
  decideOperation(
    operation: "rollback" | "apply",
    record: TrackRecord & Pick<Counters, "breaker_open">,
    approved = false,
  ): Decision {
    if (record.breaker_open) return { verdict: "deny", ...BREAKER_OPEN };
    const assessment = this.#autonomy.assess("write", record);
    if (approved) return { verdict: "allow", rule: "approval", ...assessment };
    const { safety, guards } = this.profile;
    const questions = [
      safety.require_human_approval && HUMAN_APPROVAL,
      operation === "apply" && guards.require_approval_for_apply && APPLY_APPROVAL,
      this.#autonomy.question(operation, assessment.confidence),
    ];
    return this.#conclude(
      operation,
      questions.filter((question) => typeof question === "object"),
      assessment,
    );
  }

  /** Whether a call's input can change the decision on it. */
  readsInput(tool: ToolFacts): boolean {
    const { denylisted, rules } = this.#findingsOf(tool);
    return !denylisted && rules.some(({ rule }) => rule.when !== "true");
  }

  /** Why no call of this tool can be admitted, if none can. */
  refusalOf(tool: ToolFacts): Refusal | undefined {
    const findings = this.#findingsOf(tool);
    const questions = [...findings.questions];
    const unconditional = findings.rules.filter(({ rule }) => rule.when === "true");
    const refusal =
      findings.denylisted ?? applyRules(unconditional, tool.name, null, questions) ?? findings.unfit;
    if (refusal || !this.profile.unattended) return refusal;

    // What asks even at full confidence always asks, and here there is nobody to answer.
    const operations: ThresholdName[] =
      tool.effect === "read" ? ["read_call"] : ["start_execute", CALLS[tool.effect]];
    return unanswerable([...questions, ...operations.flatMap((it) => this.#autonomy.question(it, 1) ?? [])]);
  }

  #conclude(operation: ThresholdName, questions: Question[], { confidence, factors }: Assessment): Decision {
    if (questions.length === 0)
      return { verdict: "allow", rule: `thresholds.${operation}`, confidence, factors };
    const refusal = this.profile.unattended && unanswerable(questions);
    return refusal ? { verdict: "deny", ...refusal } : { verdict: "ask", questions, confidence, factors };
  }

  #findingsOf(tool: ToolFacts): ToolFindings {
    let findings = this.#findingsByTool.get(tool);
    if (!findings) {
      findings = {
        denylisted: denylistRefusal(this.profile, tool),
        unfit: fitnessRefusal(this.profile, tool),
        rules: this.#rules.flatMap((compiled) => {
          const name = firstRestriction([compiled.rule.tool], tool.name)?.name;
          return name === undefined ? [] : { ...compiled, name };
        }),
        questions: questionsOfTool(this.profile, this.guardrails, tool),
      };
      this.#findingsByTool.set(tool, findings);
    }
    return findings;
  }
}

/** An unattended profile has nobody to ask, so any question becomes a refusal. */
function unanswerable(questions: Question[]): Refusal | undefined {
  const [first] = questions;
  const reasons = questions.map(({ message }) => message).join(" ");
  const message = `This needs approval, and the profile is unattended. ${reasons} Go on without it.`;
  return first && { code: "approval_unavailable", rule: first.rule, message };
}

/** Returns the first rule that refuses, and adds those that ask to `questions`. */
function applyRules(
  rules: MatchedRule[],
  tool: string,
  input: unknown,
  questions: Question[],
): Refusal | undefined {
  if (rules.length === 0) return undefined;
  const values = inputsForRules(tool, input).map(conditionInput);
  for (const { id, rule, holds, name } of rules) {
    const result = holds(name, values);
    if (result === false) continue;
    const subject = `The rule \`${rule.when}\` for ${rule.tool}`;
    if (result !== true) {
      const message = `${subject} could not be evaluated (${result.error}). Give the input that it looks at.`;
      return { code: "tool_denied", rule: id, message };
    }
    if (rule.then === "deny") {
      return {
        code: "tool_denied",
        rule: id,
        message: `${subject} refuses this call. Do not send it again as it is.`,
      };
    }
    questions.push({ rule: id, message: `${subject} asks for approval.` });
  }
  return undefined;
}
