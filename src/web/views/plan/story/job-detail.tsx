import type { EventView, JobView } from "../../../../../runtime/protocol/shapes.ts";
import { client } from "../../../live.ts";
import { Loaded } from "../../../parts/basics.tsx";
import { CancelJob } from "../../../parts/cancel-job.tsx";
import { Block, Json } from "../../../parts/text.tsx";
import { isJobReport, useQuery } from "../../../query.ts";
import { Printed } from "../../../terminal/printed.tsx";
import { JobHistory } from "./job-history.tsx";

const LATEST_REPORTS = 30;

export function JobDetail({ id }: { id: string }) {
  const query = useQuery(() => client.call("job.get", { id }), [], {
    on: (event) => event.job === id && !isJobReport(event),
  });
  return (
    <Loaded query={query}>
      {(job) => (
        <div class="stack">
          {job.ended_at ? <CommandOutput job={job} /> : <OpenJob job={job} />}
          <div class="columns">
            <div>
              <h3>Input</h3>
              <Json value={job.input} />
              <Ending job={job} />
            </div>
            <JobHistory id={id} tool={job.tool} />
          </div>
        </div>
      )}
    </Loaded>
  );
}

function streamsOf({ output }: JobView): { stdout: string; stderr: string } | undefined {
  const { stdout, stderr } = Object(output);
  return typeof stdout === "string" && typeof stderr === "string" ? { stdout, stderr } : undefined;
}

function CommandOutput({ job }: { job: JobView }) {
  const { stdout = "", stderr = "" } = streamsOf(job) ?? {};
  return (
    <>
      {Object.entries({ Printed: stdout, "Printed as errors": stderr }).map(
        ([title, text]) =>
          text !== "" && (
            <div key={title}>
              <h3>{title}</h3>
              <Printed label={title} text={text} />
            </div>
          ),
      )}
    </>
  );
}

function Ending({ job }: { job: JobView }) {
  const { error, output, ended_at } = job;
  if (!ended_at || (!error && output === undefined)) return null;
  if (!error && streamsOf(job))
    return (
      <details class="as-text">
        <summary>The output, as the agent got it</summary>
        <Json value={output} />
      </details>
    );
  return (
    <>
      <h3>{error ? "Error" : "Output"}</h3>
      {error ? (
        <Block text={`${error.code}: ${error.message}\n${error.stack ?? ""}`.trim()} />
      ) : (
        <Json value={output} />
      )}
    </>
  );
}

function OpenJob({ job: { id, tool, state } }: { job: JobView }) {
  return (
    <>
      <div class="row">
        <CancelJob id={id}>Cancel job</CancelJob>
      </div>
      {state === "running" && tool === "shell.exec" && <OutputSoFar id={id} />}
    </>
  );
}

/** A command's output reaches the log as reports of progress, each with only the latest of it. */
function OutputSoFar({ id }: { id: string }) {
  const query = useQuery(
    () => client.call("events.list", { job: id, type: "job.progress", limit: LATEST_REPORTS }),
    [],
    {
      on: ({ job }: EventView) => job === id,
      gap_ms: 300,
    },
  );
  return (
    <Loaded query={query}>
      {({ events }) => (
        <div>
          <h3>Its latest output, with gaps if it prints fast</h3>
          <Printed label="Output so far" text={events.map(({ reason }) => reason ?? "").join("")} />
        </div>
      )}
    </Loaded>
  );
}
