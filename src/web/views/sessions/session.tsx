import { clock, money } from "../../format.ts";
import { client } from "../../live.ts";
import { Card, Facts, Heading, Loaded } from "../../parts/basics.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { PlanList } from "../plan/plans.tsx";
import { Controls, Readmit, ResetBreaker } from "./controls.tsx";
import { SessionAccess } from "./session-access.tsx";
import { SessionSpend } from "./session-spend.tsx";
import { BindingCap, nameOf, type SessionProps, States } from "./standing.tsx";
import { StoppedProgram } from "./stopped-program.tsx";
import { LIVENESS_CHECK_MS } from "./use-sessions.ts";

/** By a block's rule: the page's own way to lift it, in place of the command. */
const CONTROLS: Record<string, string> = {
  "session.max_cost": "To let it go on, raise that with Set cap.",
  "guards.max_consecutive_failures": "To let it go on, reset the breaker.",
};

export function SessionScreen({ id }: { id: string }) {
  const query = useQuery(() => client.call("session.get", { id }), [id], {
    on: ({ session }) => session === id,
    every_ms: LIVENESS_CHECK_MS,
  });
  return (
    <>
      {query.value === undefined && query.error && <Heading title="Session" />}
      <Loaded query={query}>{(session) => <SessionPage session={session} />}</Loaded>
    </>
  );
}

function Banners({ session }: SessionProps) {
  const { blocked, breaker_open, paused, locked_out, made_by } = session;
  return (
    <>
      {blocked && (
        <p class="banner bad">
          <span>
            <b>Blocked.</b> <Line text={blocked.reason} />{" "}
            <Line text={CONTROLS[blocked.rule] ?? blocked.remedy} />
          </span>
          {breaker_open && <ResetBreaker session={session} />}
        </p>
      )}
      {paused && (
        <p class="banner warn">
          <span>
            <b>Paused.</b> None of its calls or requests to models starts, in any plan.
          </span>
        </p>
      )}
      {made_by === "wrap" && session.liveness === "idle" && <StoppedProgram session={session.id} />}
      {locked_out && (
        <p class="banner warn">
          <span>
            <b>Revoked.</b> Its client gets no new session in this folder until you readmit it.
          </span>
          <Readmit session={session} />
        </p>
      )}
    </>
  );
}

function SessionPage({ session }: SessionProps) {
  const {
    id,
    client: agent,
    made_by,
    project,
    workspace,
    profile,
    max_cost,
    spent,
    spent_on,
    last_job_at,
  } = session;
  const title = (
    <>
      <Line text={nameOf(session)} /> <States session={session} />
    </>
  );
  return (
    <>
      <Heading title={title} note={<span class="id">{id}</span>}>
        <Controls session={session} />
      </Heading>
      <Banners session={session} />
      <Facts
        kind="tiles"
        of={{
          "Cap that binds": session.liveness !== "ended" && <BindingCap session={session} />,
          Spent: money(spent),
          "On models": money(spent_on.models),
          "On tools": money(spent_on.tools),
          "Recorded costs": spent_on.recorded > 0 && money(spent_on.recorded),
        }}
      />
      <div class="card padded">
        <Facts
          of={{
            Client: agent && <Line text={agent} />,
            Project: project && <Code text={project} />,
            Workspace: workspace && workspace !== project && <Code text={workspace} />,
            Profile: <Line text={profile ?? "As the config says"} />,
            "Its own cap": max_cost === null ? "None" : money(max_cost),
            Made: `${clock(session.created_at)}${made_by ? `, by toolward ${made_by}` : ""}`,
            "Last call": last_job_at && clock(last_job_at),
            Revoked: session.state === "revoked" && "Yes",
          }}
        />
      </div>
      <Card title="Plans">
        <PlanList step={10} session={id} />
      </Card>
      <div class="columns at-top">
        <SessionSpend id={id} spent={spent} />
        <SessionAccess session={session} />
      </div>
    </>
  );
}
