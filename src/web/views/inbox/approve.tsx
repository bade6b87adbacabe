import { useRef } from "preact/hooks";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { counted } from "../../format.ts";
import { Action } from "../../parts/basics.tsx";
import { Confirm } from "../../parts/confirm.tsx";
import { SessionName } from "../../parts/session-name.tsx";
import { Asked, Title } from "./approval.tsx";
import { type Answer, messageFor } from "./outcomes.tsx";
import type { Queue } from "./queue.ts";

interface ApproveProps {
  queue: Queue;
  approvals: ApprovalView[];
  label: string;
  run(): Promise<Answer>;
}

/** A row of the list shows only the start of a request. So what was ticked but never opened is shown first. */
export function Approve({ queue: { waiting, shown, isAnyGone }, approvals, label, run }: ApproveProps) {
  const opened = useRef<string[]>([]);
  opened.current = waiting
    .map(({ id }) => id)
    .filter((id) => id === shown?.id || opened.current.includes(id));
  const unopened = approvals.filter(({ id }) => !opened.current.includes(id));
  const button = {
    kind: "primary",
    shortcut: "a",
    disabled: isAnyGone || approvals.length === 0,
    run,
    done: messageFor,
  };
  if (unopened.length === 0)
    return (
      <Action {...button} subject={approvals.map(({ id }) => id).join()}>
        {label}
      </Action>
    );
  return (
    <Confirm
      {...button}
      verb={label}
      title={`You have not opened ${unopened.length} of these ${counted(approvals.length, "request")}`}
    >
      {unopened.map((approval) => (
        <div key={approval.id} class="stack unopened">
          <h3>
            <Title approval={approval} />{" "}
            <small>
              <SessionName id={approval.session} plain />
            </small>
          </h3>
          <Asked approval={approval} />
        </div>
      ))}
    </Confirm>
  );
}
