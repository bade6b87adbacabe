// What is printed when a wrapped program has ended.

import type { DiffView } from "../../../runtime/protocol/diffs.ts";
import { CAP_SPENT, type WrapView } from "../../../runtime/protocol/wraps.ts";
import type { Client, Plan, Result, Session } from "../../client/index.ts";
import { counted } from "../../text/counted.ts";
import { changedFilesIn } from "../../text/diff.ts";
import { modelSpendText, unmeteredNote } from "../../text/model-spend.ts";
import { visibleLine } from "../../text/visible.ts";
import { resumeCommand } from "../../text/wraps.ts";
import { renderDiff } from "../diff.ts";
import { block, money } from "../output.ts";

const LISTED_CHANGES = 30;

/** What makes each known client go on with its last conversation. */
const CONTINUE_ARGUMENTS: Record<string, string> = {
  claude: "--continue",
  codex: "resume --last",
  gemini: "--resume latest",
};

export function resumeText({ plan, command, client = "" }: WrapView, flags = ""): string {
  const line = visibleLine(`To go on: ${resumeCommand(plan, command, flags)}`);
  const words = CONTINUE_ARGUMENTS[client];
  return words && !command.includes(words)
    ? `${line}\nTo keep its conversation, give ${client}: ${words}`
    : line;
}

function withoutChangesText(
  { id, state, ended_at, changed_files }: Plan,
  { ended_because: reason = "" }: WrapView,
): string {
  const text = `The plan ${id} is ${state}`;
  if (state === "applied" || reason.includes("dropped")) return `${text}.`;
  const hasDropped = ended_at !== null && (changed_files > 0 || reason === `the plan was ${state}`);
  return hasDropped ? `${text}, and whatever it had changed was dropped.` : `No changes. ${text}.`;
}

function changesText(plan: Plan, diff: DiffView): string {
  const [list = ""] = renderDiff({ ...diff, patch: "", truncated: false }, "").split("\n\n");
  const lines = list.split("\n");
  const more = lines.length > LISTED_CHANGES ? ["and more"] : [];
  return block(
    `Staged in ${plan.id}: ${counted(changedFilesIn(diff), "file")}`,
    [...lines.slice(0, LISTED_CHANGES), ...more].join("\n"),
  );
}

function spendText({ spent }: Plan, { max_cost }: Session, { models = [] }: Result<"cost.report">): string {
  const heading = `Spent: ${money(spent)}${max_cost === null ? "" : ` of ${money(max_cost)}`}`;
  const lines = [
    ...models.map((row) => visibleLine(`${row.model}: ${modelSpendText(row)}`)),
    unmeteredNote(models) ?? [],
  ].flat();
  return lines.length > 0 ? block(heading, lines.join("\n")) : heading;
}

function stopText({ ended_because: reason }: WrapView): string | undefined {
  if (reason === CAP_SPENT)
    return `Toolward stopped the program: ${reason}. What is left cannot pay for its next request.`;
  const remedy = reason?.includes("memory") ? " To allow more, raise jail.memory_mb in the config." : "";
  return reason && `Toolward stopped the program: ${reason}.${remedy}`;
}

export async function summaryOf(client: Client, run: WrapView): Promise<string> {
  const plan = await client.call("plan.get", { id: run.plan });
  const isOpen = plan.ended_at === null;
  const [session, cost, assumed, diff] = await Promise.all([
    client.call("session.get", { id: plan.session }),
    client.call("cost.report", { plan: plan.id }),
    client.call("events.list", { plan: plan.id, type: "cost.assumed" }),
    isOpen ? client.call("plan.diff", { id: plan.id, fold: true }) : undefined,
  ]);
  const hasChanges =
    diff && (diff.file_count > 0 || diff.branches !== undefined || diff.warnings !== undefined);
  const hostFlags = run.blocked_hosts.map((host) => ` --allow-host ${host}`).join("");
  const capFlag = run.ended_because === CAP_SPENT && session.max_cost !== null ? " --max-cost NEW_TOTAL" : "";
  const lines = [
    stopText(run),
    hasChanges ? changesText(plan, diff) : withoutChangesText(plan, run),
    spendText(plan, session, cost),
    ...new Set(assumed.events.map(({ reason = "" }) => visibleLine(reason))),
    hostFlags && visibleLine(`Refused hosts: ${run.blocked_hosts.join(", ")}`),
    // The program has chosen these hosts, so they stay out of the line that is there to be pasted.
    hostFlags && visibleLine(`If it should reach them, give the next run:${hostFlags}`),
    isOpen && run.ended_because && resumeText(run, capFlag),
    hasChanges && `Next: toolward plan diff ${plan.id}, then toolward plan apply|discard ${plan.id}`,
  ];
  return lines.filter(Boolean).join("\n");
}
