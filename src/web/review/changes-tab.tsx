import type { PlanView } from "../../../runtime/protocol/shapes.ts";
import { formatCount } from "../format.ts";
import { client } from "../live.ts";
import { Loaded } from "../parts/basics.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { ofType, useQuery } from "../query.ts";
import { Review } from "./review.tsx";

export function ChangesTab({ plan: { id, state, ended_at } }: { plan: PlanView }) {
  const query = useQuery(() => client.call("plan.diff", { id, fold: true }), [], {
    on: (event) => event.plan === id && ofType("plan", "job.succeeded")(event),
    gap_ms: 500,
  });
  return (
    <Loaded query={query}>
      {(diff) => (
        <>
          <div class="row end">
            {state === "applied" && (
              <Confirm
                verb="Undo"
                title="Undo this plan?"
                done="The plan is undone."
                run={() => client.call("plan.undo", { id })}
              >
                <p>
                  Its changes to {formatCount(diff.file_count, "file")} are taken out of the workspace again.
                </p>
              </Confirm>
            )}
            {!ended_at && (diff.file_count > 0 || diff.branches) && (
              <Confirm
                verb="Apply"
                kind="primary"
                title={`Apply changes to ${formatCount(diff.file_count, "file")}?`}
                done="The changes are in the workspace."
                run={() => client.call("plan.apply", { id, digest: diff.digest })}
              >
                <p>Exactly these changes go into the workspace, and the plan ends.</p>
              </Confirm>
            )}
          </div>
          <Review plan={id} diff={diff} />
        </>
      )}
    </Loaded>
  );
}
