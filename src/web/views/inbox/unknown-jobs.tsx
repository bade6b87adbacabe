import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { JobView } from "../../../../runtime/protocol/shapes.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Card, Loaded, PlanLink } from "../../parts/basics.tsx";
import { Code, Json, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

export function UnknownJobs({ jobs, total }: { jobs: JobView[]; total: number }) {
  if (total === 0) return null;
  return (
    <Card
      title={`Unknown outcomes (${total})`}
      aside={<small>Check what happened, and put it on record.</small>}
    >
      {jobs.map((job) => (
        <UnknownJob key={job.id} job={job} />
      ))}
    </Card>
  );
}

function UnknownJob({ job: { id, tool, plan, error, created_at } }: { job: JobView }) {
  const [reason, setReason] = useState("");
  const whole = useQuery(() => client.call("job.get", { id }), [id]);
  const resolve = (verdict: "took_effect" | "no_effect") => () =>
    client.call("unknown_job.resolve", { id, verdict, reason: reason.trim() || undefined });
  return (
    <div class="stack padded unknown">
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
      <Loaded query={whole}>{({ input }) => <Json value={input} />}</Loaded>
      <div class="row">
        <input
          aria-label="What you found"
          placeholder="What you found (optional)"
          maxLength={LIMITS.note_chars}
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
        <Action run={resolve("no_effect")} done="The verdict is on record.">
          It had no effect
        </Action>
        <Action run={resolve("took_effect")} done="The verdict is on record.">
          It took effect
        </Action>
      </div>
    </div>
  );
}
