import { useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { PlanView } from "../../../../runtime/protocol/shapes.ts";
import { clock, number } from "../../format.ts";
import { client } from "../../live.ts";
import { Badge, Heading, Loaded, More, PlanLink, Spend } from "../../parts/basics.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Table } from "../../parts/table.tsx";
import { Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";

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
  const [state, setState] = useState<PlanView["state"] | undefined>(undefined);
  return (
    <>
      <Heading title="Plans" note="Each task that an agent has opened, newest first.">
        <select
          aria-label="State"
          onChange={({ currentTarget }) => setState(STATES[currentTarget.selectedIndex - 1])}
        >
          <option>Any state</option>
          {STATES.map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      </Heading>
      <div class="card">
        <PlanList step={50} state={state} />
      </div>
    </>
  );
}

export function PlanList({ step, state }: { step: number; state?: PlanView["state"] }) {
  const [limit, setLimit] = useState(step);
  const query = useQuery(() => client.call("plan.list", { limit, state }), [limit, state], {
    on: ({ plan }) => plan !== undefined,
    gap_ms: 500,
  });
  return (
    <Loaded query={query}>
      {({ plans, next_cursor }) => (
        <>
          <Table
            rows={plans}
            keyOf={({ id }) => id}
            empty={state ? `No plan is ${state}.` : "No agent has opened a plan yet."}
            cells={{
              Plan: ({ id }) => <PlanLink id={id} />,
              Session: ({ session }) => <SessionName id={session} />,
              State: (plan) => <Badge of={plan.state} />,
              Profile: ({ profile }) => <Line text={profile.name} />,
              Steps: ({ steps }) => number(steps),
              Files: ({ changed_files }) => number(changed_files),
              Spend: ({ spent, held, guardrails }) => (
                <Spend spent={spent} held={held} cap={guardrails.tool_budget} />
              ),
              Opened: ({ created_at }) => clock(created_at),
            }}
          />
          <More if={next_cursor} show={() => setLimit(Math.min(limit * 4, LIMITS.page_rows))}>
            Show older plans
          </More>
        </>
      )}
    </Loaded>
  );
}
