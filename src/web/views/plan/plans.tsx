import { X } from "lucide-preact";
import type { Params } from "../../../../runtime/protocol/methods.ts";
import type { PlanView } from "../../../../runtime/protocol/shapes.ts";
import type { PlanSummary } from "../../../../runtime/protocol/story.ts";
import { hrefOf, numberParam, param, setParams } from "../../address.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Badge, Empty, Heading, Loaded, Spend } from "../../parts/basics.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { isJobReport, useQuery } from "../../query.ts";
import { PlanName, WhatItDid, WhatWaits } from "./plan-facts.tsx";

type Filters = Omit<Params<"plan.summaries">, "id" | "limit">;

const PLANS_PER_PAGE = 50;
const STATES: PlanView["state"][] = [
  "open",
  "paused",
  "applied",
  "undone",
  "discarded",
  "closed",
  "cancelled",
];

export function PlansScreen() {
  const [session, project, waiting] = [param("session"), param("project"), param("waiting") === "1"];
  const state = STATES.find((it) => it === param("state"));
  const cursor = numberParam("cursor");
  const narrow = (params: Record<string, string | undefined>): void =>
    setParams({ ...params, cursor: undefined }, "push");
  const remover = (name: string) => (
    <button
      type="button"
      class="icon"
      title={`Show any ${name}`}
      onClick={() => narrow({ [name]: undefined })}
    >
      <X size={14} />
    </button>
  );
  return (
    <>
      <Heading title="Plans" note="Each task that an agent has opened, newest first.">
        <label class="plan-tick">
          <input
            type="checkbox"
            checked={waiting}
            onChange={() => narrow({ waiting: waiting ? undefined : "1" })}
          />
          Waiting for me
        </label>
        <select
          aria-label="State"
          value={state ?? ""}
          onChange={({ currentTarget }) => narrow({ state: currentTarget.value })}
        >
          <option value="">Any state</option>
          {STATES.map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      </Heading>
      {(project || session) && (
        <div class="row">
          {project && (
            <span class="plan-filter">
              In <Code text={project} /> {remover("project")}
            </span>
          )}
          {session && (
            <span class="plan-filter">
              Of <SessionName id={session} /> {remover("session")}
            </span>
          )}
        </div>
      )}
      <div class="card">
        <PlanList step={PLANS_PER_PAGE} {...{ state, session, project, waiting, cursor }} />
      </div>
    </>
  );
}

/** One page of plans. Its links to further ones lead to the list of all plans, with the same filters. */
export function PlanList({ step: limit, ...filters }: { step: number } & Filters) {
  const { state, session, project, waiting, cursor } = filters;
  const query = useQuery(
    () => client.call("plan.summaries", { ...filters, limit }),
    [state, session, project, waiting, cursor],
    {
      on: (event) => event.session !== undefined && !isJobReport(event),
      gap_ms: 500,
    },
  );
  const pageAt = (at?: number): string =>
    hrefOf("plans", {
      state,
      session,
      project,
      waiting: waiting ? "1" : undefined,
      cursor: at?.toString(),
    });
  const isNarrowed = Object.values(filters).some(Boolean);
  return (
    <Loaded query={query}>
      {({ plans, next_cursor }) => (
        <>
          {cursor !== undefined && (
            <p class="story-cut">
              <span>Newer plans come before these.</span> <a href={pageAt()}>Newest</a>
            </p>
          )}
          {plans.length === 0 && (
            <Empty>{isNarrowed ? "No plan matches." : "No agent has opened a plan yet."}</Empty>
          )}
          <ul class="plan-list">
            {plans.map((plan) => (
              <Plan key={plan.id} plan={plan} />
            ))}
          </ul>
          {next_cursor !== undefined && (
            <p class="story-cut">
              <span>There are more.</span> <a href={pageAt(next_cursor)}>Older plans</a>
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}

function Plan({ plan }: { plan: PlanSummary }) {
  const { id, session, state, profile, spent, held, guardrails, created_at } = plan;
  return (
    <li>
      <div class="plan-name">
        <span>
          <a href={`#/plans/${id}`} title={id}>
            <PlanName plan={plan} />
          </a>{" "}
          <Badge of={state} />
        </span>
        <small>
          <SessionName id={session} /> · <Line text={profile.name} />
        </small>
      </div>
      <WhatItDid plan={plan} />
      <div class="plan-waits">
        <WhatWaits plan={plan} />
      </div>
      <div class="plan-figures">
        <Spend spent={spent} held={held} cap={guardrails.tool_budget} />
        <small>{clock(created_at)}</small>
      </div>
    </li>
  );
}
