import type { GrantScope } from "../../../../runtime/protocol/operator-grants.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { rememberingText } from "../../../text/grants.ts";
import { counted } from "../../format.ts";
import { client } from "../../live.ts";
import { Confirm } from "../../parts/confirm.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { AlsoWaiting } from "./also-waiting.tsx";
import { readableFields } from "./fields.ts";
import { type Answer, messageFor } from "./outcomes.tsx";

interface RememberProps {
  approvals: ApprovalView[];
  disabled: boolean;
  approve(scope: GrantScope): Promise<Answer>;
}

const distinctBy = (approvals: ApprovalView[], key: "tool" | "plan"): ApprovalView[] => [
  ...new Map(approvals.map((it) => [it[key], it])).values(),
];

const isCommand = ({ input }: ApprovalView): boolean => readableFields(input)?.[0]?.name === "command";

/** Approves and makes grants. It is there only if all the approvals can be remembered in the same way. */
export function Remember({ approvals, disabled, approve }: RememberProps) {
  const scopes = approvals[0]?.can_remember.filter((it) =>
    approvals.every((one) => one.can_remember.includes(it)),
  );
  if (!scopes?.length) return null;
  const [tools, plans] = [distinctBy(approvals, "tool"), distinctBy(approvals, "plan")];
  return (
    <Confirm
      label="Always approve…"
      verb="Approve and remember"
      title="Approve, and do not ask again?"
      kind="remember"
      disabled={disabled}
      run={(form) => approve(form.get("scope") as GrantScope)}
      done={messageFor}
    >
      {tools.filter(isCommand).map(({ tool }) => (
        <p key={tool} class="banner warn">
          <span>
            This covers every command of <Code text={tool} />, and not just the one that you read.
          </span>
        </p>
      ))}
      {plans.length > 1 && (
        <p class="banner warn">
          What you selected comes from {counted(plans.length, "plan")}. Each request is remembered for its own
          plan, session or project.
        </p>
      )}
      <fieldset class="scopes" aria-label="Where">
        {scopes.map((scope, index) => (
          <label key={scope}>
            <input type="radio" name="scope" value={scope} defaultChecked={index === 0} />
            <b>For this {scope}</b>
            {tools.map((approval) => (
              <span key={approval.tool}>
                <Line text={rememberingText(approval, scope)} />
              </span>
            ))}
            {scope === "project" && <Folders plans={plans.map(({ plan }) => plan)} />}
            <AlsoWaiting ids={approvals.map(({ id }) => id)} scope={scope} />
          </label>
        ))}
      </fieldset>
      <p class="muted">You can revoke a grant at any time, under Policy.</p>
    </Confirm>
  );
}

function Folders({ plans }: { plans: string[] }) {
  const { value = [] } = useQuery(() => Promise.all(plans.map((id) => client.call("plan.get", { id }))), []);
  return (
    <span>
      <Code text={[...new Set(value.map(({ workspace }) => workspace))].join(", ") || "…"} />
    </span>
  );
}
