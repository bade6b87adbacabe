import { client } from "../live.ts";
import { Loaded } from "../parts/basics.tsx";
import { useQuery } from "../query.ts";
import { Review } from "./review.tsx";

/** What one job changed. The daemon keeps that only while the plan is open. */
export function JobChanges({ plan, job, revision }: { plan: string; job?: string; revision?: number }) {
  const query = useQuery(
    () => client.call("plan.diff", { id: plan, job, revision, fold: true }),
    [plan, job, revision],
    {
      on: (event) => event.job === job,
    },
  );
  return <Loaded query={query}>{(diff) => <Review plan={plan} diff={diff} />}</Loaded>;
}
