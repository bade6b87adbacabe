import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { JobView } from "../../../../runtime/protocol/shapes.ts";
import { clock, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Card, Loaded } from "../../parts/basics.tsx";
import { PlanLink } from "../../parts/plan-link.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { JobInput } from "./call-input.tsx";

const LISTED = 20;

const VERDICTS = { no_effect: "had no effect", took_effect: "took effect" } as const;

export function UnknownJobs() {
  const query = useQuery(() => client.call("unknown_job.list", { limit: LISTED }), [], {
    on: ofType("job.unknown", "job.resolved"),
  });
  if (!query.value?.total && !query.error) return null;
  return (
    <Loaded query={query}>
      {({ jobs, total }) => (
        <Card
          title={`Unknown outcomes (${number(total)})`}
          aside={<small>Check what happened, and put it on record.</small>}
        >
          {jobs.map((job) => (
            <UnknownJob key={job.id} job={job} />
          ))}
          {total > jobs.length && (
            <p class="cut warn">
              These are the oldest {jobs.length} of {number(total)}. The others follow as you give your
              verdicts.
            </p>
          )}
        </Card>
      )}
    </Loaded>
  );
}

function UnknownJob({ job: { id, tool, plan, error, created_at } }: { job: JobView }) {
  const [reason, setReason] = useState("");
  const choice = (verdict: keyof typeof VERDICTS) => (
    <Action
      run={() => client.call("unknown_job.resolve", { id, verdict, reason: reason.trim() || undefined })}
      done={`It is on record that ${tool} ${VERDICTS[verdict]}.`}
    >
      It {VERDICTS[verdict]}
    </Action>
  );
  return (
    <div class="stack padded unknown-job">
      <p class="row">
        <b>
          <Code text={tool} />
        </b>
        <PlanLink id={plan} />
        <small>{clock(created_at)}</small>
      </p>
      <p>
        <Line text={error?.message ?? ""} />
      </p>
      <JobInput id={id} />
      <div class="row">
        <input
          aria-label="What you found"
          placeholder="What you found (optional)"
          maxLength={LIMITS.note_chars}
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
        {choice("no_effect")}
        {choice("took_effect")}
      </div>
    </div>
  );
}
