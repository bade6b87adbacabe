import { Pause, Play } from "lucide-preact";
import type { StatusView } from "../../../../runtime/protocol/shapes.ts";
import { param, setParams } from "../../address.ts";
import { duration, hoursAgo, money, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Card, Facts, Heading, Loaded, Spend } from "../../parts/basics.tsx";
import { FirstAgent } from "../../parts/first-agent.tsx";
import { Refusals } from "../../parts/refusals.tsx";
import { SpanChoice } from "../../parts/span-choice.tsx";
import { useQuery } from "../../query.ts";
import { PlanList } from "../plan/plans.tsx";
import { Health } from "./health.tsx";
import { RunningJobs } from "./running-jobs.tsx";
import { Sessions } from "./sessions.tsx";
import { SpendChart } from "./spend-chart.tsx";

const USUAL_HOURS = 12;

export function OverviewScreen({ status }: { status: StatusView }) {
  const { spend, jobs, paused } = status;
  const hours = Number(/^[1-9]\d{0,3}$/.exec(param("hours") ?? "") ?? USUAL_HOURS);
  const activity = useQuery(() => client.call("activity.get", { since: hoursAgo(hours) }), [hours], {
    on: () => true,
    every_ms: 60_000,
    gap_ms: 1000,
  });
  return (
    <>
      <Heading title="Overview" note={`Version ${status.version}, up ${duration(status.uptime_s * 1000)}`}>
        <SpanChoice current={hours} choose={(_, chosen) => setParams({ hours: String(chosen) }, "push")} />
        <Action
          kind={paused ? "primary" : ""}
          run={() => client.call(paused ? "daemon.resume" : "daemon.pause")}
        >
          {paused ? <Play size={14} /> : <Pause size={14} />}
          {paused ? "Resume everything" : "Pause everything"}
        </Action>
      </Heading>
      <FirstAgent />
      <Facts
        kind="tiles"
        of={{
          "Spent today": <Spend spent={spend.today} held={spend.held} cap={spend.max_daily_cost} />,
          "Waiting for approval": <a href="#/inbox">{number(status.approvals.pending)}</a>,
          Running: (
            <>
              {number(jobs.running)} <small>{number(jobs.queued)} queued</small>
            </>
          ),
          "Open plans": <a href="#/plans">{number(status.plans.open)}</a>,
        }}
      />
      <Sessions />
      <Loaded query={activity}>
        {({ series, ...totals }) => (
          <div class="split">
            <Card title="Spend over time" aside={<small>{money(totals.spent)} in this period</small>}>
              <SpendChart series={series} />
            </Card>
            <Refusals {...totals} />
          </div>
        )}
      </Loaded>
      <div class="split">
        <RunningJobs count={jobs.running} />
        <Health status={status} />
      </div>
      <Card title="Latest plans" aside={<a href="#/plans">All plans</a>}>
        <PlanList step={5} />
      </Card>
    </>
  );
}
