import { clock, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Card, Loaded } from "../../parts/basics.tsx";
import { CancelJob } from "../../parts/cancel-job.tsx";
import { PlanLink } from "../../parts/plan-link.tsx";
import { Table } from "../../parts/table.tsx";
import { Code } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";

const LISTED = 8;

export function RunningJobs({ count }: { count: number }) {
  const running = useQuery(() => client.call("running_job.list", { limit: LISTED }), [], {
    on: ofType("job"),
    gap_ms: 500,
  });
  return (
    <Card
      title="Running jobs"
      aside={
        count > LISTED && (
          <small>
            The oldest {LISTED} of {number(count)}
          </small>
        )
      }
    >
      <Loaded query={running}>
        {({ jobs }) => (
          <Table
            rows={jobs}
            keyOf={({ id }) => id}
            empty="Nothing is running."
            cells={{
              Tool: ({ tool }) => <Code text={tool} />,
              Plan: ({ plan }) => <PlanLink id={plan} />,
              Submitted: ({ created_at }) => clock(created_at),
              Attempt: ({ attempts }) => attempts,
              Actions: ({ id }) => <CancelJob id={id}>Cancel</CancelJob>,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
