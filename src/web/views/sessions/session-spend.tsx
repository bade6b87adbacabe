import { modelSpendText } from "../../../text/model-spend.ts";
import { counted, money } from "../../format.ts";
import { client } from "../../live.ts";
import { Bar, Card, Empty, Loaded } from "../../parts/basics.tsx";
import { Code } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

const LISTED = 12;
const RECORDED = "recorded:";

/** What the session's money went to, dearest first. With the last row, the rows add up to the total. */
export function SessionSpend({ id, spent }: { id: string; spent: number }) {
  const query = useQuery(
    () => client.call("cost.report", { session: id, by: "tool", limit: LISTED }),
    [id, spent],
  );
  return (
    <Loaded query={query}>
      {({ rows, total, models = [] }) => {
        const rest = Number((total - rows.reduce((sum, row) => sum + row.spent, 0)).toFixed(6));
        return (
          <Card title="What the money went to" aside={<small>{money(total)} in all</small>}>
            {rows.length === 0 && <Empty>It has spent nothing.</Empty>}
            <ul class="ranks">
              {rows.map(({ key, spent, charges }) => (
                <li key={key}>
                  <span>
                    <Code text={key.replace(RECORDED, "")} />{" "}
                    <small>
                      {counted(charges, key.startsWith(RECORDED) ? "recorded cost" : "paid call")}
                    </small>
                  </span>
                  <b>{money(spent)}</b>
                  <Bar share={spent / total} />
                </li>
              ))}
              {rest > 0 && (
                <li>
                  All else <b>{money(rest)}</b>
                </li>
              )}
            </ul>
            {models.length > 0 && (
              <ul class="by-model" aria-label="By model">
                {models.map((row) => (
                  <li key={row.model}>
                    <Code text={row.model} /> <small>{modelSpendText(row)}</small>
                  </li>
                ))}
              </ul>
            )}
          </Card>
        );
      }}
    </Loaded>
  );
}
