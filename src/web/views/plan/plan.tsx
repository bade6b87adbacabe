import type { PlanSummary } from "../../../../runtime/protocol/story.ts";
import { resumeCommand } from "../../../text/wraps.ts";
import { hrefOf } from "../../address.ts";
import { clock, counted, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Action, Badge, Facts, Heading, Loaded, Spend, Tabs } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { ProfileSettings } from "../../parts/policy.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { isJobReport, ofType, useQuery } from "../../query.ts";
import { ChangesTab } from "../../review/changes-tab.tsx";
import { PlanName, WhatWaits } from "./plan-facts.tsx";
import { Processes } from "./processes.tsx";
import { Story } from "./story/story.tsx";
import { WrappedScreen } from "./wrapped-screen.tsx";

/** A new cap, or the breaker's reset, lets a plan go on. */
const isAboutSessions = ofType("session", "breaker");

export function PlanScreen({ id, tab = "timeline" }: { id: string; tab?: string }) {
  const query = useQuery(() => client.call("plan.summaries", { id }), [], {
    on: (event) => (event.plan === id ? !isJobReport(event) : isAboutSessions(event)),
  });
  return <Loaded query={query}>{({ plans: [plan] }) => plan && <LoadedPlan plan={plan} tab={tab} />}</Loaded>;
}

function LoadedPlan({ plan, tab }: { plan: PlanSummary; tab: string }) {
  const { id, guardrails, workspace, changed_files, wrapped_command } = plan;
  const profile = useQuery(() => client.call("plan_profile.show", { id }), []);
  const caps = [
    guardrails.tool_budget,
    profile.value?.guards.max_total_cost,
    profile.value?.safety.max_cost_per_plan,
  ];
  const cap = Math.min(...caps.map((it) => it ?? Infinity));
  const hasFiles = changed_files > 0 && ["open", "paused", "applied"].includes(plan.state);
  const tabs = {
    timeline: "Story",
    changes: `Changes${hasFiles ? ` (${number(changed_files)})` : ""}`,
    ...((wrapped_command !== undefined || tab === "screen") && { screen: "Screen" }),
    profile: "Profile",
  };
  const current = Object.hasOwn(tabs, tab) ? tab : "timeline";
  const title = (
    <>
      <a href="#/plans">Plans</a> / <PlanName plan={plan} /> <Badge of={plan.state} />
    </>
  );
  return (
    <>
      <Heading title={title} note={<WhatWaits plan={plan} />}>
        {plan.ended_at === null && <Controls plan={plan} />}
      </Heading>
      <Facts
        kind="card padded"
        of={{
          Session: <SessionName id={plan.session} />,
          Workspace: workspace && (
            <a href={hrefOf("plans", { project: plan.project ?? workspace })}>
              <Code text={workspace} />
            </a>
          ),
          Profile: <Line text={plan.profile.name} />,
          Steps: number(plan.steps) + (guardrails.max_steps === null ? "" : ` of ${guardrails.max_steps}`),
          Spend: <Spend spent={plan.spent} held={plan.held} cap={cap === Infinity ? null : cap} />,
          Opened: clock(plan.created_at),
          Ended: plan.ended_at && clock(plan.ended_at),
          Id: <code>{id}</code>,
        }}
      />
      <Tabs base={`plans/${id}`} current={current} tabs={tabs} />
      {current === "timeline" && plan.ended_at === null && <Processes plan={id} />}
      {current === "timeline" && (
        <Story plan={plan} usualFilter={tab === "checkpoints" ? "changes" : "steps"} />
      )}
      {current === "changes" && <ChangesTab plan={plan} />}
      {current === "screen" && <WrappedScreen plan={id} />}
      {current === "profile" && (
        <div class="card padded stack">
          <h2>
            <Line text={`${plan.profile.name}, from the ${plan.profile.source} tier`} />
          </h2>
          <p class="muted">The profile as it was when the plan was opened. Later changes do not reach it.</p>
          <Loaded query={profile}>
            {(value) => <ProfileSettings profile={value} guardrails={guardrails} />}
          </Loaded>
        </div>
      )}
    </>
  );
}

function Controls({ plan }: { plan: PlanSummary }) {
  const { id, state, as_of, changed_files, wrapped_command, running_processes } = plan;
  const pause = () => client.call("plan.pause", { id });
  return (
    <>
      {state === "paused" ? (
        <Action run={() => client.call("plan.resume", { id })}>Resume</Action>
      ) : wrapped_command !== undefined && running_processes > 0 ? (
        <Confirm verb="Pause" title="Pause this plan?" done="The plan is paused." run={pause}>
          <p>
            A wrapped program cannot wait, so it is stopped. Its work is kept. To go on with it:{" "}
            <Code text={resumeCommand(id, wrapped_command)} />
          </p>
        </Confirm>
      ) : (
        <Action run={pause}>Pause</Action>
      )}
      <Confirm
        verb="Discard"
        kind="danger"
        title="Discard this plan?"
        done={(now) =>
          now.state === "discarded" ? "The plan is discarded." : `The plan was ${now.state} already.`
        }
        run={() => client.call("plan.discard", { id, seen: { as_of, changed_files } })}
      >
        <p>
          Its open jobs are cancelled, its programs are stopped, and all that it has not applied is dropped
          for good
          {changed_files > 0 && `: so far, changes to ${counted(changed_files, "file")}`}.
        </p>
      </Confirm>
    </>
  );
}
