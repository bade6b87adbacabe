import type { Command } from "commander";
import { RequestError } from "../../../runtime/base/errors.ts";
import type { Params, Result } from "../../client/index.ts";
import { eventHeadline } from "../../text/event-sentence.ts";
import { jsonInput, paged } from "../arguments.ts";
import { block, type Cells, details, moreHint, table, when } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

type Decision = Result<"policy.explain">;

const verdictOf = ({ decision, code }: Decision): string => (code ? `${decision} (${code})` : decision);

const DIFFERENCES: Cells<Result<"policy.replay">["differences"][number]> = {
  job: (it) => it.job,
  at: (it) => when(it.at),
  tool: (it) => it.tool,
  was: (it) => verdictOf(it.was),
  "would be": (it) => verdictOf(it.would_be),
  by: (it) => it.would_be.rules.join(", "),
};

function renderDecision(decision: Decision): string {
  const { rules, reasons, confidence, factors = {} } = decision;
  const parts = Object.entries<number>(factors).map(([name, value]) => `${name} ${value.toFixed(2)}`);
  return details({
    decision: verdictOf(decision),
    ...Object.fromEntries(rules.map((rule, index) => [rule, reasons[index]])),
    confidence: confidence === undefined ? undefined : `${confidence.toFixed(3)} (${parts.join(", ")})`,
  });
}

function renderWhy(
  { event, profile, was, asked, would_be, not_replayed }: Result<"policy.why">,
  other = "",
): string {
  const where = event.plan ? `, in ${event.plan} under ${profile}` : "";
  return [
    block(`${eventHeadline(event)} at ${when(event.at)}${where}:`, renderDecision(was)),
    asked && block("It had asked:", renderDecision(asked)),
    would_be && block(`Under ${other}:`, renderDecision(would_be)),
    not_replayed && `It cannot be replayed under ${other}. ${not_replayed}`,
  ]
    .filter(Boolean)
    .join("\n");
}

export function addPolicyCommands(program: Command): void {
  const group = program.command("policy").description("ask the policy, without running anything");

  query(group, "explain <tool>", "say what would happen to a call, and by which rule")
    .option("--plan <id>", "the plan that would make the call")
    .option("--profile <name>", "judge by this profile; without --plan, as a new plan's first call")
    .option("--input <json>", "the input: JSON, @FILE, or - for standard input", jsonInput)
    .option("--step <label>", "the call's step")
    .action((tool: string, { json, ...params }: JsonFlag & Params<"policy.explain">) => {
      if ((params.plan ?? params.profile) === undefined)
        throw new RequestError("invalid_params", "Give --plan ID or --profile NAME, or both.");
      return ask("policy.explain", { ...params, tool }, { json }, renderDecision);
    });

  query(
    group,
    "why <id>",
    "say why a job was refused or let through; for an apply or a host, give its event's number",
  )
    .option("--profile <name>", "also say what this profile would have decided")
    .action((id: string, { json, profile }: JsonFlag & { profile?: string }) => {
      const subject = /^\d+$/.test(id) ? { event: Number(id) } : { job: id };
      return ask("policy.why", { ...subject, profile }, { json }, (result) => renderWhy(result, profile));
    });

  paged(query(group, "replay", "judge recorded calls by another profile, and list what would differ"))
    .requiredOption("--profile <name>", "the profile to try")
    .option("--session <id>", "only this session's calls")
    .option("--plan <id>", "only this plan's calls")
    .action(({ json, ...params }: JsonFlag & Params<"policy.replay">) =>
      ask("policy.replay", params, { json }, (result) => {
        const { replayed, skipped, differences, next_cursor } = result;
        const unjudged = skipped
          ? ` ${skipped} more were not judged: a rule reads their inputs, which were not kept whole.`
          : "";
        const summary = `${differences.length} of ${replayed} decisions would differ under ${params.profile}.${unjudged}`;
        return `${table(differences, DIFFERENCES, "")}\n${summary}${moreHint(next_cursor)}`.trimStart();
      }),
    );
}
