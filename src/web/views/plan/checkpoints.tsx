import { useState } from "preact/hooks";
import type { PlanView } from "../../../../runtime/protocol/shapes.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Loaded, More } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { Table } from "../../parts/table.tsx";
import { Code } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

const STEP = 50;

export function Checkpoints({ plan: { id, ended_at } }: { plan: PlanView }) {
  const [limit, setLimit] = useState(STEP);
  const query = useQuery(() => client.call("plan.checkpoints", { id, all: true }), [], {
    on: ({ plan }) => plan === id,
  });
  return (
    <div class="card">
      <Loaded query={query}>
        {({ checkpoints }) => (
          <>
            <More if={checkpoints.length > limit} show={() => setLimit(limit + STEP)}>
              Show earlier checkpoints
            </More>
            <Table
              rows={checkpoints.slice(-limit)}
              keyOf={(checkpoint) => checkpoint.id}
              empty={
                ended_at
                  ? "A plan's checkpoints end with it."
                  : "One is taken before each job that writes, each merge and each rollback."
              }
              cells={{
                Taken: ({ created_at }) => clock(created_at),
                Before: ({ tool }) => <Code text={tool} />,
                Input: ({ job }) => job !== "" && <InputOf job={job} />,
                Actions: ({ id: checkpoint, tool, created_at }) => (
                  <Confirm
                    verb="Roll back"
                    title="Roll back to this checkpoint?"
                    done="The plan is rolled back."
                    run={() => client.call("plan.rollback", { id, checkpoint })}
                  >
                    <p>
                      The plan's staged files become as they were before <Code text={tool} /> at{" "}
                      {clock(created_at)}. The workspace is not touched.
                    </p>
                  </Confirm>
                ),
              }}
            />
          </>
        )}
      </Loaded>
    </div>
  );
}

function InputOf({ job: id }: { job: string }) {
  const start = async () => JSON.stringify((await client.call("job.get", { id })).input).slice(0, 200);
  return (
    <span class="preview">
      <Code text={useQuery(start, []).value ?? ""} />
    </span>
  );
}
