import type { Command } from "commander";
import type { OtherSpend } from "../../../runtime/protocol/costs.ts";
import type { Client, Params, Result } from "../../client/index.ts";
import { MODEL_SPEND_CELLS, unmeteredNote } from "../../text/model-spend.ts";
import { dollars } from "../arguments.ts";
import { money, table } from "../output.ts";
import { ask, asOperator, type JsonFlag, present, query } from "../query.ts";

interface RecordFlags extends JsonFlag {
  plan?: string;
  session?: string;
  label: string;
  idempotencyKey?: string;
}

const withOthers = (listed: string, other: OtherSpend): string =>
  other ? `${listed}\nand ${other.entries} more: ${money(other.spent)}` : listed;

function renderCosts(by: string, report: Result<"cost.report">): string {
  const { rows, total, models = [] } = report;
  if (rows.length === 0) return by === "model" ? "No model was used." : "Nothing was spent.";
  const byModel = withOthers(
    table(models, { model: (it) => it.model, ...MODEL_SPEND_CELLS }, ""),
    report.other_models,
  );
  const byGroup = table(
    rows,
    {
      [by]: (it) => (it.name ? `${it.key} (${it.name})` : it.key),
      charges: (it) => it.charges,
      spent: (it) => money(it.spent),
    },
    "",
  );
  const [first, second] = by === "model" ? [byModel] : [withOthers(byGroup, report.other_rows), byModel];
  return [`${first}\nTotal: ${money(total)}`, second, unmeteredNote(models)].filter(Boolean).join("\n\n");
}

async function planToCharge(client: Client, { plan, session }: RecordFlags): Promise<string> {
  if (plan !== undefined && session === undefined) return plan;
  if (plan !== undefined || session === undefined)
    throw new Error("Say whose cost it is: give either --plan ID or --session ID.");
  const [newest] = (await client.call("plan.list", { session, limit: 1 })).plans;
  if (!newest) throw new Error(`The session ${session} has no plan yet, and a cost is charged to a plan.`);
  return newest.id;
}

async function record(client: Client, amount: number, flags: RecordFlags): Promise<void> {
  const { label, idempotencyKey: idempotency_key } = flags;
  const plan = await planToCharge(client, flags);
  const charged = await client.call("cost.record", { plan, amount, label, idempotency_key });
  present(charged, flags, ({ spent }) => `Recorded ${money(amount)}. ${plan} has spent ${money(spent)}.`);
}

export function addCostCommands(program: Command): void {
  const group = query(program, "cost", "show what was spent")
    .option("--by <group>", "session, plan, tool, day or model", "session")
    .option("--session <id>", "only this session")
    .option("--plan <id>", "only this plan")
    .option("--since <day>", "from this day on, as YYYY-MM-DD")
    .action(({ json, ...params }: JsonFlag & Params<"cost.report"> & { by: string }) =>
      ask("cost.report", params, { json }, (result) => renderCosts(params.by, result)),
    );

  query(group, "record", "charge money that was spent elsewhere, so that it counts against the caps")
    .argument("<usd>", "the amount", dollars)
    .option("--plan <id>", "the plan to charge")
    .option("--session <id>", "charge this session's newest plan")
    .option("--label <text>", "what the money was for", "elsewhere")
    .option("--idempotency-key <key>", "a second record with this key charges nothing more")
    // `cost` itself takes the flags that the two have in common.
    .action((amount: number, _: unknown, command: Command) =>
      asOperator((client) => record(client, amount, command.optsWithGlobals())),
    );
}
