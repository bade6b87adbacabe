import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { JobView as Job } from "../../../../runtime/protocol/shapes.ts";
import { clock, duration, money } from "../../format.ts";
import { client } from "../../live.ts";
import { Badge, Empty, Loaded, More, toneOf } from "../../parts/basics.tsx";
import { Fold } from "../../parts/fold.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { JobDetail } from "./job-detail.tsx";

const STEP = 100;

export function Timeline({ plan }: { plan: string }) {
  const [limit, setLimit] = useState(STEP);
  const query = useQuery(() => client.call("job.list", { plan, limit }), [limit], {
    on: (event) => event.plan === plan,
    gap_ms: 300,
  });
  return (
    <div class="card">
      <Loaded query={query}>
        {({ jobs, next_cursor }) => (
          <>
            <More if={next_cursor} show={() => setLimit(Math.min(limit * 3, LIMITS.page_rows))}>
              Show earlier jobs
            </More>
            {jobs.length === 0 ? (
              <Empty>The agent has made no call yet.</Empty>
            ) : (
              <Jobs jobs={jobs.toReversed()} />
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

/** Oldest first, each nested call under the job that made it. */
function Jobs({ jobs }: { jobs: Job[] }) {
  const ids = new Set(jobs.map(({ id }) => id));
  const byParent = Map.groupBy(jobs, ({ parent }) => (parent && ids.has(parent) ? parent : ""));
  const endOf = ({ ended_at }: Job): number => (ended_at ? Date.parse(ended_at) : Date.now());
  const first_ms = Date.parse(jobs[0]?.created_at ?? "");
  const span_ms = Math.max(1, Math.max(...jobs.map(endOf)) - first_ms);
  const percent = (ms: number): string => `${(ms / span_ms) * 99}%`;

  function summaryOf(job: Job) {
    const start_ms = Date.parse(job.created_at);
    const caller = job.parent && !ids.has(job.parent) && `called by ${job.parent}`;
    const notes = [caller, job.step, job.attempts > 1 && `${job.attempts} attempts`, job.error?.code];
    return (
      <>
        <span class="what">
          <Code text={job.tool} />{" "}
          <small>
            <Line text={notes.filter(Boolean).join(" · ")} />
          </small>
        </span>
        <Badge of={job.state} />
        <span class="track">
          <span
            class={toneOf(job.state)}
            style={{ left: percent(start_ms - first_ms), width: percent(endOf(job) - start_ms) }}
          />
        </span>
        <small>{job.ended_at && duration(endOf(job) - start_ms)}</small>
        <small>{job.cost > 0 && money(job.cost)}</small>
        <small>{clock(job.created_at)}</small>
      </>
    );
  }
  const under = (parent: string) =>
    byParent.has(parent) && (
      <ol class="jobs">
        {byParent.get(parent)?.map((job) => (
          <li key={job.id}>
            <Fold kind="job" summary={summaryOf(job)}>
              {() => <JobDetail id={job.id} />}
            </Fold>
            {under(job.id)}
          </li>
        ))}
      </ol>
    );
  return <>{under("")}</>;
}
