import type { Command } from "commander";
import { money, table } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";

export function addCostCommand(program: Command): void {
  query(program, "cost", "show what was spent")
    .option("--by <group>", "session, plan, tool or day", "session")
    .option("--session <id>", "only this session")
    .option("--plan <id>", "only this plan")
    .option("--since <day>", "from this day on, as YYYY-MM-DD")
    .action(({ json, ...params }: JsonFlag & { by: "session" }) =>
      ask("cost.report", params, { json }, ({ rows, total }) => {
        const listed = table(
          rows,
          {
            [params.by]: (it) => (it.name ? `${it.key} (${it.name})` : it.key),
            charges: (it) => it.charges,
            spent: (it) => money(it.spent),
          },
          "Nothing was spent.",
        );
        return rows.length > 0 ? `${listed}\nTotal: ${money(total)}` : listed;
      }),
    );
}
