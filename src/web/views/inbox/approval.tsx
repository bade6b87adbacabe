import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { ApprovalDiff } from "../../../../runtime/protocol/diffs.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { clock, money, number } from "../../format.ts";
import { Badge, Facts } from "../../parts/basics.tsx";
import { DecisionReasons } from "../../parts/policy.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Block, Code, Line } from "../../parts/text.tsx";
import { Review } from "../../review/review.tsx";
import { ApplyWarning } from "./apply-warning.tsx";
import { CallInput, JobInput } from "./call-input.tsx";
import { type HostInput, type RollbackInput, titleOf } from "./wording.ts";

export function ApprovalDetail({ approval }: { approval: ApprovalView }) {
  const { kind, state, cost, session, plan, created_at, expires_at } = approval;
  const isAboutConfidence = approval.reasons.some((reason) => reason.startsWith("Confidence"));
  const asked = (
    <div class="asked">
      <Asked approval={approval} />
    </div>
  );
  return (
    <div class="stack padded">
      <h2 class="title">
        <Title approval={approval} /> {state !== "pending" && <Badge of={state} />}
      </h2>
      <Facts
        of={{
          Session: <SessionName id={session} />,
          Plan: <a href={`#/plans/${plan}`}>See its steps</a>,
          Cost: cost > 0 && money(cost),
          Asked: clock(created_at),
          Expires: expires_at && clock(expires_at),
        }}
      />
      {kind === "call" && asked}
      <div>
        <h3>Why it asks</h3>
        <DecisionReasons {...approval} confidence={isAboutConfidence ? approval.confidence : undefined} />
      </div>
      {kind !== "call" && asked}
    </div>
  );
}

export const Title = ({ approval }: { approval: ApprovalView }) =>
  approval.kind === "host" ? (
    <>
      Reach <Code text={(approval.input as HostInput).host} />
    </>
  ) : (
    <Line text={titleOf(approval)} />
  );

/** All that an approval asks for. */
export function Asked({ approval: { kind, input, plan, state } }: { approval: ApprovalView }) {
  if (kind === "call") return <CallInput input={input} />;
  if (kind === "host") return <RefusedHost {...(input as HostInput)} />;
  if (kind === "rollback") return <Rollback {...(input as RollbackInput)} />;
  return (
    <div class="apply">
      <h3>
        What it would change <a href={`#/plans/${plan}/changes`}>Apply a part, or merge</a>
      </h3>
      {state === "pending" && <ApplyWarning plan={plan} diff={input as ApprovalDiff} />}
      <Review plan={plan} diff={input as ApprovalDiff} />
    </div>
  );
}

const RefusedHost = ({ job }: HostInput) => (
  <div class="stack">
    {job && (
      <div>
        <h3>The call that tried</h3>
        <JobInput id={job} />
      </div>
    )}
    <p class="muted">
      That connection was refused. Approving does not repeat it: the agent has to try again.
    </p>
  </div>
);

const Rollback = ({ before, paths }: RollbackInput) => (
  <div>
    {before.job && (
      <>
        <h3>
          It goes back to before this call of <Line text={before.tool} />
        </h3>
        <JobInput id={before.job} />
      </>
    )}
    <h3>
      {paths.length < LIMITS.list_entries
        ? "The plan's files that it changes back"
        : `The first ${number(paths.length)} of the plan's files that it changes back`}
    </h3>
    {paths.length > 0 ? <Block text={paths.join("\n")} /> : <p class="muted">None.</p>}
  </div>
);
