import { hrefOf, param } from "../../address.ts";
import { clock, money, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Badge, Card, Loaded, PlanLink } from "../../parts/basics.tsx";
import { Table } from "../../parts/table.tsx";
import { Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

const PAGE_ROWS = 20;

export function SessionPlans({ id }: { id: string }) {
  const cursor = /^\d{1,15}$/.test(param("from") ?? "") ? Number(param("from")) : undefined;
  const query = useQuery(
    () => client.call("plan.list", { session: id, cursor, limit: PAGE_ROWS }),
    [id, cursor],
    {
      on: ({ session }) => session === id,
      gap_ms: 500,
    },
  );
  return (
    <Card title="Plans">
      <Loaded query={query}>
        {({ plans, next_cursor }) => (
          <>
            <Table
              rows={plans}
              keyOf={(plan) => plan.id}
              empty={cursor === undefined ? "It has opened no plan." : "It has no older plans."}
              cells={{
                Plan: (plan) => <PlanLink id={plan.id} />,
                State: ({ state }) => <Badge of={state} />,
                Profile: ({ profile }) => <Line text={profile.name} />,
                Steps: ({ steps }) => number(steps),
                Files: ({ changed_files }) => number(changed_files),
                Opened: ({ created_at }) => clock(created_at),
                Spent: ({ spent }) => money(spent),
              }}
            />
            {(cursor !== undefined || next_cursor !== undefined) && (
              <div class="list-foot">
                {cursor !== undefined && <a href={hrefOf(`sessions/${id}`)}>Newest plans</a>}
                {next_cursor !== undefined && (
                  <a href={hrefOf(`sessions/${id}`, { from: String(next_cursor) })}>Older plans</a>
                )}
              </div>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
