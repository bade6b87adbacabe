import type { DiffView } from "../../../../runtime/protocol/diffs.ts";
import type { PlanView as Plan } from "../../../../runtime/protocol/shapes.ts";
import { clock, formatCount, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Badge, Facts, Heading, Loaded, Spend, Tabs } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { ProfileSettings } from "../../parts/policy.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { Review } from "../../review/review.tsx";
import { Checkpoints } from "./checkpoints.tsx";
import { Timeline } from "./timeline.tsx";

export function PlanScreen({ id, tab = "timeline" }: { id: string; tab?: string }) {
  const query = useQuery(() => client.call("plan.get", { id }), [], { on: ({ plan }) => plan === id });
  return <Loaded query={query}>{(plan) => <LoadedPlan plan={plan} tab={tab} />}</Loaded>;
}

function LoadedPlan({ plan, tab }: { plan: Plan; tab: string }) {
  const { id, guardrails } = plan;
  const profile = useQuery(() => client.call("plan_profile.show", { id }), []);
  const diff = useQuery(() => client.call("plan.diff", { id, fold: true }), [], {
    on: (event) => event.plan === id && ofType("plan", "job.succeeded")(event),
    gap_ms: 500,
  });
  const caps = [
    guardrails.tool_budget,
    profile.value?.guards.max_total_cost,
    profile.value?.safety.max_cost_per_plan,
  ];
  const cap = Math.min(...caps.map((it) => it ?? Infinity));
  const changes = `Changes${plan.changed_files > 0 ? ` (${number(plan.changed_files)})` : ""}`;
  const title = (
    <>
      <a href="#/plans">Plans</a> / <code>{id}</code> <Badge of={plan.state} />
    </>
  );
  return (
    <>
      <Heading title={title}>
        <Controls plan={plan} diff={diff.value} />
      </Heading>
      <Facts
        kind="card padded"
        of={{
          Session: <SessionName id={plan.session} />,
          Profile: <Line text={`${plan.profile.name}, from the ${plan.profile.source} tier`} />,
          Phase: plan.phase,
          Steps: number(plan.steps) + (guardrails.max_steps === null ? "" : ` of ${guardrails.max_steps}`),
          Spend: <Spend spent={plan.spent} held={plan.held} cap={cap === Infinity ? null : cap} />,
          Opened: clock(plan.created_at),
          Ended: plan.ended_at && clock(plan.ended_at),
          Workspace: plan.workspace && <Code text={plan.workspace} />,
        }}
      />
      <Tabs
        base={`plans/${id}`}
        current={tab}
        tabs={{ timeline: "Timeline", changes, checkpoints: "Checkpoints", profile: "Profile" }}
      />
      {tab === "timeline" && <Timeline plan={id} />}
      {tab === "changes" && <Loaded query={diff}>{(value) => <Review plan={id} diff={value} />}</Loaded>}
      {tab === "checkpoints" && <Checkpoints plan={plan} />}
      {tab === "profile" && (
        <div class="card padded stack">
          <p class="muted">The profile as it was when the plan was opened. Later changes do not reach it.</p>
          <Loaded query={profile}>
            {(value) => <ProfileSettings profile={value} guardrails={guardrails} />}
          </Loaded>
        </div>
      )}
    </>
  );
}

function Controls({ plan: { id, state, ended_at }, diff }: { plan: Plan; diff: DiffView | undefined }) {
  const hasChanges = diff !== undefined && (diff.file_count > 0 || diff.branches !== undefined);
  if (state === "applied" && hasChanges) {
    return (
      <Confirm
        verb="Undo"
        title="Undo this plan?"
        done="The plan is undone."
        run={() => client.call("plan.undo", { id })}
      >
        <p>Its changes to {formatCount(diff.file_count, "file")} are taken out of the workspace again.</p>
      </Confirm>
    );
  }
  if (ended_at) return null;
  return (
    <>
      <Action run={() => client.call(state === "paused" ? "plan.resume" : "plan.pause", { id })}>
        {state === "paused" ? "Resume" : "Pause"}
      </Action>
      <Confirm
        verb="Discard"
        kind="danger"
        title="Discard this plan?"
        done="The plan is discarded."
        run={() => client.call("plan.discard", { id })}
      >
        <p>Its open jobs are cancelled and its staged changes are dropped, for good.</p>
      </Confirm>
      {hasChanges && (
        <Confirm
          verb="Apply"
          kind="primary"
          title={`Apply changes to ${formatCount(diff.file_count, "file")}?`}
          done="The changes are in the workspace."
          run={() => client.call("plan.apply", { id, digest: diff.digest })}
        >
          <p>Exactly these changes go into the workspace, and the plan ends.</p>
          <Review plan={id} diff={diff} />
        </Confirm>
      )}
    </>
  );
}
