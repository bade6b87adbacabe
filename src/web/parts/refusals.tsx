import type { ActivityView } from "../../../runtime/protocol/supervision.ts";
import { refusalSummary } from "../../text/report/refusals.ts";
import { hrefOf } from "../address.ts";
import { counted, number } from "../format.ts";
import { Bar, Card, Empty } from "./basics.tsx";
import { Code, Line } from "./text.tsx";

/** Leads to the rule behind a refusal, and to a replay. A refusal that is no job's is named by its event's number. */
export const WhyLink = ({ job, event }: { job?: string | undefined; event?: number | undefined }) => (
  <a class="why" href={hrefOf("policy/explain", event === undefined ? { job } : { event: `${event}` })}>
    Why?
  </a>
);

export function Refusals(totals: Omit<ActivityView, "series">) {
  const { refusals, refusal_count, other_rules: rest } = totals;
  return (
    <Card title="Refusals by rule">
      {refusal_count === 0 ? (
        <Empty>Nothing was refused.</Empty>
      ) : (
        <p class="refusal-sum muted">{refusalSummary(totals)}</p>
      )}
      <ul class="ranks">
        {refusals.map(({ rule, count, tool, tools, latest }) => (
          <li key={rule}>
            <span>
              <Code text={rule} />{" "}
              <small>
                <Line text={tools > 1 ? `${tools} tools` : tool} />
              </small>{" "}
              {latest && <WhyLink event={latest.seq} />}
            </span>
            <b>{number(count)}</b>
            <Bar share={count / refusal_count} tone="bad" />
          </li>
        ))}
        {rest && (
          <li>
            <span>{counted(rest.rules, "other rule")}</span>
            <b>{number(rest.count)}</b>
            <Bar share={rest.count / refusal_count} tone="bad" />
          </li>
        )}
      </ul>
    </Card>
  );
}
