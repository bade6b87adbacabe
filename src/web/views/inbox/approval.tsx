import type { ApprovalDiff } from "../../../../runtime/protocol/diffs.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { clock, money } from "../../format.ts";
import { Facts, PlanLink } from "../../parts/basics.tsx";
import { DecisionReasons } from "../../parts/policy.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Json } from "../../parts/text.tsx";
import { Review } from "../../review/review.tsx";

export interface Rollback {
  before: { job: string; tool: string };
}

export function ApprovalDetail({ approval }: { approval: ApprovalView }) {
  const { kind, tool, input, cost, session, plan, created_at, expires_at } = approval;
  return (
    <div class="stack padded">
      <h2 class="title">
        <Code text={tool} />
      </h2>
      <Facts
        of={{
          Session: <SessionName id={session} />,
          Plan: <PlanLink id={plan} />,
          Cost: money(cost),
          Asked: clock(created_at),
          Expires: expires_at && clock(expires_at),
        }}
      />
      <div>
        <h3>Why it asks</h3>
        <DecisionReasons {...approval} confidence={kind === "host" ? undefined : approval.confidence} />
      </div>
      <div>
        <h3>{kind === "apply" ? "What it would change" : "Exact input"}</h3>
        {kind === "apply" ? <Review plan={plan} diff={input as ApprovalDiff} /> : <Json value={input} />}
      </div>
    </div>
  );
}
