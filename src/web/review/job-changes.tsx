import { client } from "../live.ts";
import { Loaded } from "../parts/basics.tsx";
import { useQuery } from "../query.ts";
import { Review } from "./review.tsx";

/** What one job changed. The daemon keeps that only while the plan is open. */
export function JobChanges({ plan, job }: { plan: string; job: string }) {
  const query = useQuery(() => client.call("plan.diff", { id: plan, job, fold: true }), [plan, job], {
    on: (event) => event.job === job,
  });
  return <Loaded query={query}>{(diff) => <Review plan={plan} diff={diff} />}</Loaded>;
}
