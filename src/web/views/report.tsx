import { Download } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ReportView as Report } from "../../../runtime/protocol/supervision.ts";
import { commitText, foldText, hasChanges, unlistedFiles, withoutOldPaths } from "../../text/diff.ts";
import { MODEL_SPEND_CELLS, unmeteredNote } from "../../text/model-spend.ts";
import { CHECKPOINTS, reportMarkdown, WARNINGS } from "../../text/report-markdown.ts";
import { download } from "../actions.ts";
import { clock, formatCount, hoursAgo, money, number } from "../format.ts";
import { client } from "../live.ts";
import { Badge, Card, Empty, Facts, Heading, Loaded, PlanLink, SpanChoice } from "../parts/basics.tsx";
import { Refusals } from "../parts/refusals.tsx";
import { Table } from "../parts/table.tsx";
import { Code, Line } from "../parts/text.tsx";
import { useQuery } from "../query.ts";

type Work = Omit<Report["tools"][number], "tool">;

const WORK_CELLS = {
  Jobs: ({ jobs }: Work) => number(jobs),
  Failed: ({ failed }: Work) => number(failed),
  Refused: ({ denied }: Work) => number(denied),
  Spent: ({ spent }: Work) => money(spent),
};

export function ReportScreen() {
  const [hours, setHours] = useState(12);
  const query = useQuery(() => client.call("activity.report", { since: hoursAgo(hours) }), [hours], {
    on: () => true,
    gap_ms: 3000,
  });
  const report = query.value;
  const saver = (label: string, file: string, render: (report: Report) => string) => (
    <button
      type="button"
      disabled={!report}
      onClick={() => report && download(file, [`${render(report)}\n`])}
    >
      <Download size={14} />
      {label}
    </button>
  );
  return (
    <>
      <Heading
        title="Report"
        note={
          report
            ? `From ${clock(report.since)} to ${clock(report.until)}`
            : "What happened while you were away."
        }
      >
        <SpanChoice hours={hours} choose={setHours} />
        {saver("Markdown", "toolward-report.md", reportMarkdown)}
        {saver("JSON", "toolward-report.json", (it) => JSON.stringify(it, null, 2))}
      </Heading>
      <Loaded query={query}>{(value) => <Sections {...value} />}</Loaded>
    </>
  );
}

function Sections({ jobs, spent, plans, plan_count, tools, models, refusals, warnings, waiting }: Report) {
  return (
    <>
      <Facts
        kind="tiles"
        of={{
          Succeeded: number(jobs.succeeded),
          "Failed or unknown": number(jobs.failed + jobs.unknown),
          Refused: number(jobs.denied),
          Spent: money(spent),
        }}
      />
      <div class="columns">
        <Waiting {...waiting} />
        <Card title="Warnings">
          {warnings.length === 0 && <Empty>No cap came near, and no breaker tripped.</Empty>}
          <ul class="ranks">
            {warnings.map(({ type, rule, plan, reason }) => (
              <li key={type + rule + plan}>
                <span>
                  {WARNINGS[type]}{" "}
                  <small>
                    <Line text={reason ?? rule} />
                  </small>
                </span>
                <PlanLink id={plan} />
              </li>
            ))}
          </ul>
        </Card>
      </div>
      <Card
        title="Done"
        aside={plan_count > plans.length && <small>The latest of {number(plan_count)} plans</small>}
      >
        <Table
          rows={plans}
          keyOf={({ id }) => id}
          empty="No plan was at work in this period."
          cells={{
            Plan: ({ id }) => <PlanLink id={id} />,
            Session: (plan) => <SessionAndRuns {...plan} />,
            State: ({ state }) => <Badge of={state} />,
            ...WORK_CELLS,
          }}
        />
      </Card>
      <Changed plans={plans.filter(hasChanges)} />
      {models.length > 0 && <Models models={models} />}
      <div class="split">
        <Card title="Tools and spend">
          <Table
            rows={tools}
            keyOf={({ tool }) => tool}
            empty="No tool was called."
            cells={{ Tool: ({ tool }) => <Code text={tool} />, ...WORK_CELLS }}
          />
        </Card>
        <Refusals refusals={refusals} />
      </div>
    </>
  );
}

function SessionAndRuns({ session, session_name, runs = [] }: Report["plans"][number]) {
  return (
    <>
      <Line text={session_name ?? session} />
      {runs.map(({ command, checkpoints, ended_because: why }, index) => (
        <div key={index}>
          <Code text={command} />
          <br />
          <small>
            <Line text={`${CHECKPOINTS[checkpoints]}${why ? `; stopped: ${why}` : ""}`} />
          </small>
        </div>
      ))}
    </>
  );
}

function Models({ models }: Pick<Report, "models">) {
  const note = unmeteredNote(models);
  return (
    <Card title="Models" aside={note && <small>{note}</small>}>
      <Table
        rows={models}
        keyOf={({ model }) => model}
        empty=""
        cells={{ Model: ({ model }) => <Code text={model} />, ...MODEL_SPEND_CELLS }}
      />
    </Card>
  );
}

function Waiting({
  approval_count,
  unknown_job_count,
  unapplied_plans,
  stopped_sessions,
}: Report["waiting"]) {
  const items = [
    ...(approval_count > 0 ? [[`${formatCount(approval_count, "approval")} to decide`, "inbox"]] : []),
    ...(unknown_job_count > 0
      ? [[`${formatCount(unknown_job_count, "unknown outcome")} to check`, "inbox"]]
      : []),
    ...unapplied_plans.map(({ id, session_name, changed_files }) => [
      `${formatCount(changed_files, "changed file")} of ${session_name ?? id} to review`,
      `plans/${id}/changes`,
    ]),
    ...stopped_sessions.map(({ id, name }) => [`${name ?? id} is stopped by its breaker`, "overview"]),
  ];
  return (
    <Card title="Waiting for you">
      {items.length === 0 && <Empty>Nothing.</Empty>}
      <ul class="ranks">
        {items.map(([text = "", path]) => (
          <li key={text + path}>
            <a href={`#/${path}`}>
              <Line text={text} />
            </a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Paths(plan: Report["plans"][number]) {
  const { id, files, folded = [], branches = [] } = plan;
  const unlisted = unlistedFiles(plan);
  return (
    <ul class="paths">
      {withoutOldPaths(files).map(({ path, change, renamed_from }) => (
        <li key={path}>
          <Badge of={renamed_from ? "renamed" : change} />{" "}
          <Code text={renamed_from ? `${renamed_from} → ${path}` : path} />
        </li>
      ))}
      {folded.map((fold) => (
        <li key={fold.path}>
          <Badge of="ignored" /> <Code text={`${fold.path}/`} />{" "}
          <a href={`#/plans/${id}/changes`}>{foldText(fold)}</a>
        </li>
      ))}
      {unlisted > 0 && (
        <li>
          <a href={`#/plans/${id}/changes`}>and {number(unlisted)} more</a>
        </li>
      )}
      {branches.map(({ name, commits, commit_count }) => (
        <li key={name}>
          <Badge of="branch" /> <Code text={name} /> {formatCount(commit_count, "commit")}
          {commits.map((commit) => (
            <div key={commit.id}>
              <Code text={commitText(commit)} />
            </div>
          ))}
        </li>
      ))}
    </ul>
  );
}

function Changed({ plans }: Pick<Report, "plans">) {
  return (
    <Card title="Changed">
      <Table
        rows={plans}
        keyOf={({ id }) => id}
        empty="No files were changed."
        cells={{
          Plan: ({ id }) => <PlanLink id={id} />,
          Where: ({ state }) => (state === "applied" ? "In the workspace" : "Staged only"),
          Paths: (plan) => <Paths {...plan} />,
        }}
      />
    </Card>
  );
}
