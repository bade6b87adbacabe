// Why the gate decided as it did on one job or event, and what another profile would have decided.
import type { RecordedDecisionView } from "../../../../runtime/protocol/what-if.ts";
import { eventHeadline } from "../../../text/event-sentence.ts";
import { hrefOf, param, setParams } from "../../address.ts";
import { clock } from "../../format.ts";
import { client } from "../../live.ts";
import { Card, Facts, Loaded } from "../../parts/basics.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Json, Line } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";
import { NO_PLAN } from "./explain.tsx";
import { ProfileChoice } from "./profile-choice.tsx";
import { Verdict } from "./verdict.tsx";

/** A longer input is not put into an address. */
const LINKED_INPUT_CHARS = 8000;

interface WhyProps {
  job: string | undefined;
  event: string | undefined;
}

async function load({ job, event }: WhyProps) {
  const recorded = await client.call("policy.why", event === undefined ? { job } : { event: Number(event) });
  const id = recorded.event.plan;
  if (id === undefined) return { recorded };
  const [plan, frozen] = await Promise.all([
    client.call("plan.get", { id }),
    client.call("plan_profile.show", { id }),
  ]);
  return { recorded, plan, frozen };
}

export function Why(props: WhyProps) {
  const query = useQuery(() => load(props), [], {
    on: (event) => props.job !== undefined && event.job === props.job && event.guard_name !== undefined,
  });
  const profile = param("profile") ?? "";
  return (
    <Loaded query={query}>
      {({ recorded, plan, frozen }) => {
        const by = { profile: frozen, guardrails: plan?.guardrails };
        const { seq } = recorded.event;
        return (
          <div class="columns side-by-side">
            <Card title={<Line text={eventHeadline(recorded.event)} />}>
              <div class="padded stack">
                <Origin {...recorded} />
                <Verdict decision={recorded.was} {...by} />
                {recorded.asked && (
                  <div>
                    <h3>Why it had to ask</h3>
                    <Verdict decision={recorded.asked} {...by} />
                  </div>
                )}
                {recorded.input !== undefined && (
                  <div>
                    <h3>Input</h3>
                    <Json value={recorded.input} />
                  </div>
                )}
              </div>
            </Card>
            <Card title="What another profile would do">
              <div class="padded stack">
                <ProfileChoice
                  value={profile}
                  unnamed="Choose one"
                  choose={(name) => setParams({ profile: name }, "push")}
                />
                <div role="status">
                  {profile ? (
                    <Replay
                      key={`${seq} ${profile}`}
                      event={seq}
                      name={profile}
                      guardrails={plan?.guardrails}
                    />
                  ) : (
                    <p class="muted">
                      It is judged again with the counts and the spend of that moment. Nothing is run.
                    </p>
                  )}
                </div>
                <EditLink
                  recorded={recorded}
                  openPlan={plan?.ended_at === null ? plan.id : undefined}
                  chosen={profile}
                />
              </div>
            </Card>
          </div>
        );
      }}
    </Loaded>
  );
}

function Origin({ event: { at, session, plan, job }, profile }: RecordedDecisionView) {
  return (
    <Facts
      of={{
        When: clock(at),
        Session: session && <SessionName id={session} />,
        Profile: profile && <Code text={profile} />,
        Plan: plan && <a href={hrefOf(`plans/${plan}`, { open: job })}>See it in its plan</a>,
      }}
    />
  );
}

function Replay({
  event,
  name,
  guardrails,
}: {
  event: number;
  name: string;
  guardrails: object | undefined;
}) {
  const query = useQuery(
    () =>
      Promise.all([
        client.call("policy.why", { event, profile: name }),
        client.call("automation_profile.show", { name }),
      ]),
    [],
    { on: ofType("profile") },
  );
  return (
    // An answer from before the profile was removed must not stay beside the error.
    <Loaded query={query.error ? { ...query, value: undefined } : query}>
      {([{ would_be, not_replayed }, profile]) =>
        would_be ? (
          <Verdict decision={would_be} profile={profile} guardrails={guardrails} />
        ) : (
          <p>It cannot be replayed. {not_replayed}</p>
        )
      }
    </Loaded>
  );
}

interface EditLinkProps {
  recorded: RecordedDecisionView;
  openPlan: string | undefined;
  chosen: string;
}

/** Opens the call in the form. A plan that has ended refuses everything, so its profile takes its place. */
function EditLink({ recorded: { event, input, profile }, openPlan, chosen }: EditLinkProps) {
  const { tool, digest, input_cut } = event.context;
  const json = JSON.stringify(input, null, 2);
  if (!digest || input_cut || json === undefined || json.length > LINKED_INPUT_CHARS) return null;
  const where = openPlan
    ? { plan: openPlan, profile: chosen }
    : { plan: NO_PLAN, profile: chosen || (profile ?? "") };
  return (
    <a href={hrefOf("policy/explain", { ...where, tool: String(tool), input: json })}>
      Change the call, and ask again
    </a>
  );
}
