import { client } from "../live.ts";
import { Loaded } from "../parts/basics.tsx";
import { useQuery } from "../query.ts";
import type { Subject } from "./entries.ts";
import { Review } from "./review.tsx";

/** What one job or revision changed. The daemon keeps that only while the plan is open. */
export function JobChanges({ plan, ...part }: { plan: string } & Omit<Subject, "id">) {
  const { job, revision } = part;
  const query = useQuery(
    () => client.call("plan.diff", { id: plan, ...part, fold: true }),
    [plan, job, revision],
    {
      on: (event) => job !== undefined && event.job === job,
    },
  );
  return <Loaded query={query}>{(diff) => <Review plan={plan} diff={diff} {...part} />}</Loaded>;
}
