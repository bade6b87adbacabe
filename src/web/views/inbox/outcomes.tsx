// Says what came of a decision.
import { X } from "lucide-preact";
import { useEffect } from "preact/hooks";
import type { Outcome } from "../../../../runtime/protocol/approval-outcomes.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import type { Message } from "../../actions.ts";
import { counted } from "../../format.ts";
import { client } from "../../live.ts";
import { Card } from "../../parts/basics.tsx";
import { WhyLink } from "../../parts/refusals.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { useQuery } from "../../query.ts";
import { previewOf, titleOf } from "./wording.ts";

const OTHERS_LISTED = 50;
/** A conflict's message ends with commands, in place of which the page has a link. */
const CLI_ADVICE = / To merge the two versions: toolward .*/;

/** An approval as it was shown, with the state that the decision left it in. */
export type Decided = ApprovalView & { outcome: Outcome };

export interface Answer {
  decided: Decided[];
  /** The other approvals that a new grant has answered. */
  also_answered: string[];
}

/** The details are in the list of outcomes, which has room for them. */
const TROUBLES: Partial<Record<Outcome["result"], string>> = {
  refused: "approved, but refused.",
  asks_again: "out of date, so nothing was done.",
  failed: "it did not go through.",
};

const hasTrouble = ({ outcome }: Decided): boolean => outcome.result !== "done";

function labelOf({ state, outcome }: Decided): string {
  if (state === "withdrawn" && outcome.result === "done") return "granted";
  const failed = state === "pending" ? "failed, still waits" : "failed";
  return { done: state, refused: "refused", asks_again: "out of date", failed }[outcome.result];
}

export function messageFor({ decided, also_answered }: Answer): Message {
  const { text, isError } = summaryOf(decided);
  const more =
    also_answered.length > 0 ? ` That also answered ${counted(also_answered.length, "other request")}.` : "";
  return { text: text + more, isError };
}

function summaryOf(decided: Decided[]): Message {
  const [first] = decided as [Decided];
  const troubled = decided.filter(hasTrouble).length;
  const isError = troubled > 0;
  const verb = first.state === "denied" ? "Denied" : "Approved";
  if (decided.length > 1) {
    const counts = `${decided.length - troubled} of ${decided.length} went through, and ${troubled} did not.`;
    return { text: isError ? counts : `${verb} ${counted(decided.length, "request")}.`, isError };
  }
  const { kind, tool, state, outcome } = first;
  if (state === "denied") return { text: `Denied ${kind === "call" ? tool : `the ${kind}`}.`, isError };
  if (isError) return { text: `${titleOf(first)}: ${TROUBLES[outcome.result]}`, isError };
  if (kind !== "call") return { text: outcome.message, isError };
  return { text: `Approved ${tool}. ${outcome.message}`, isError };
}

/** One decision that went as asked needs no more than its message. */
export const needsList = ({ decided, also_answered }: Answer): boolean =>
  decided.length + also_answered.length > 1 || decided.some(hasTrouble);

async function answeredByGrant(id: string): Promise<Decided> {
  const approval = await client.call("approval.get", { id });
  return {
    ...approval,
    outcome: { result: "done", message: "It was waiting too, and the grant answered it." },
  };
}

export function Outcomes({ answer, dismiss }: { answer: Answer; dismiss(): void }) {
  const { also_answered } = answer;
  const others = useQuery(
    () => Promise.all(also_answered.slice(0, OTHERS_LISTED).map(answeredByGrant)),
    [answer],
  );
  const decided = [...answer.decided, ...(others.value ?? []).filter(({ id }) => also_answered.includes(id))];
  useEffect(() => void scrollTo(0, 0), [answer]);
  const close = (
    <button type="button" class="icon" title="Close the outcomes" onClick={dismiss}>
      <X size={14} />
    </button>
  );
  return (
    <Card title="What came of your decision" aside={close}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a list that scrolls must be reachable by keyboard */}
      <ul class="outcomes" tabIndex={0}>
        {[...decided.filter(hasTrouble), ...decided.filter((it) => !hasTrouble(it))].map((it) => (
          <li key={it.id}>
            <span class={`badge ${hasTrouble(it) ? "bad" : "good"}`}>{labelOf(it)}</span>
            <span class="preview">
              <b>
                <Line text={titleOf(it)} />
              </b>{" "}
              <SessionName id={it.session} plain />
              {" · "}
              <Code text={previewOf(it)} />
            </span>
            <p>
              <Line text={it.outcome.message.replace(CLI_ADVICE, "")} /> <NextStep {...it} />
            </p>
          </li>
        ))}
      </ul>
      {also_answered.length > OTHERS_LISTED && (
        <p class="cut warn">
          The grant also answered {counted(also_answered.length - OTHERS_LISTED, "request")} that are not
          listed here.
        </p>
      )}
    </Card>
  );
}

function NextStep({ kind, plan, job, outcome }: Decided) {
  if (outcome.result === "refused" && job) return <WhyLink job={job} />;
  if (kind === "apply") return <a href={`#/plans/${plan}/changes`}>Open its changes</a>;
  return <a href={`#/plans/${plan}`}>Open the plan</a>;
}
