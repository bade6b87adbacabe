import type { ActivityView } from "../../../runtime/protocol/supervision.ts";
import { hrefOf } from "../address.ts";
import { number } from "../format.ts";
import { Bar, Card, Empty } from "./basics.tsx";
import { Code, Line } from "./text.tsx";

/** Leads to the rule behind a refusal, and to a replay. A refusal that is no job's is named by its event's number. */
export const WhyLink = ({ job, event }: { job?: string | undefined; event?: number | undefined }) => (
  <a class="why" href={hrefOf("policy/explain", event === undefined ? { job } : { event: `${event}` })}>
    Why?
  </a>
);

export function Refusals({ refusals }: Pick<ActivityView, "refusals">) {
  return (
    <Card title="Refusals by rule">
      {refusals.length === 0 && <Empty>Nothing was refused.</Empty>}
      <ul class="ranks">
        {refusals.map(({ rule, count, tool, tools }) => (
          <li key={rule}>
            <span>
              <Code text={rule} />{" "}
              <small>
                <Line text={tools > 1 ? `${tools} tools` : tool} />
              </small>
            </span>
            <b>{number(count)}</b>
            <Bar share={count / (refusals[0]?.count ?? 1)} tone="bad" />
          </li>
        ))}
      </ul>
    </Card>
  );
}
