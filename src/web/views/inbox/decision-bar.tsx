import { useRef, useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { Params } from "../../../../runtime/protocol/methods.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { money } from "../../format.ts";
import { useKeys } from "../../keys.ts";
import { client } from "../../live.ts";
import { Action } from "../../parts/basics.tsx";
import { Line } from "../../parts/text.tsx";
import { Approve } from "./approve.tsx";
import { MoreBelow } from "./more-below.tsx";
import { type Answer, messageFor } from "./outcomes.tsx";
import type { Queue } from "./queue.ts";
import { Remember } from "./remember.tsx";

const FATES: Record<string, string> = {
  approved: "it was approved elsewhere",
  denied: "it was denied elsewhere",
  expired: "it has expired",
  withdrawn: "it was withdrawn",
};

type Verdict = Omit<Params<"approval.decide_many">, "ids" | "reason">;

export function DecisionBar({ queue, onAnswer }: { queue: Queue; onAnswer(answer: Answer): void }) {
  const { ticked, waiting, index } = queue;
  const isBatch = ticked.length > 0;
  const approvals = isBatch ? ticked : index < 0 ? [] : [waiting[index] as ApprovalView];
  const ids = approvals.map(({ id }) => id);
  const [reason, setReason] = useOwnReason(ids.join(), waiting);
  const [isDeciding, setDeciding] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  useKeys({ r: () => field.current?.focus(), Escape: () => queue.isAnyGone && queue.goOn() });

  async function decide(verdict: Verdict): Promise<Answer> {
    setDeciding(true);
    try {
      const params = { ...verdict, ids, reason: reason.trim() || undefined, keep_going: true };
      const { approvals: results, also_answered = [] } = await client.call("approval.decide_many", params);
      const decided = results.map((it, at) => ({ ...it, input: approvals[at]?.input }));
      const ended = decided.filter(({ state }) => state !== "pending").map(({ id }) => id);
      queue.remove([...ended, ...also_answered], isBatch ? undefined : decided[0]?.outcome.next_approval);
      if (ended.length > 0) setReason("");
      onAnswer({ decided, also_answered });
      return { decided, also_answered };
    } finally {
      setDeciding(false);
    }
  }

  const cost = approvals.reduce((sum, approval) => sum + approval.cost, 0);
  const count = isBatch ? ` ${ids.length} selected` : "";
  return (
    <div class="decision-bar">
      <MoreBelow />
      {queue.isAnyGone && !isDeciding && <Gone queue={queue} />}
      <input
        ref={field}
        aria-label="Reason"
        placeholder={isBatch ? "A reason for all selected" : "A reason for the agent"}
        maxLength={LIMITS.note_chars}
        value={reason}
        onInput={({ currentTarget }) => setReason(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
      />
      {isBatch && cost > 0 && <small>{money(cost)} in all</small>}
      <Remember
        approvals={approvals}
        disabled={queue.isAnyGone}
        approve={(remember) => decide({ decision: "approve", remember })}
      />
      <Action
        subject={ids.join()}
        disabled={queue.isAnyGone || ids.length === 0}
        done={messageFor}
        kind="danger"
        shortcut="d"
        run={() => decide({ decision: "deny" })}
      >
        Deny{count}
      </Action>
      <Approve
        queue={queue}
        approvals={approvals}
        label={`Approve${count}`}
        run={() => decide({ decision: "approve" })}
      />
    </div>
  );
}

/** Each approval, and each selection, keeps what was typed for it, so that a reason never reaches another agent. */
function useOwnReason(key: string, waiting: ApprovalView[]): [string, (reason: string) => void] {
  const [reasons, setReasons] = useState(new Map<string, string>());
  const isNeeded = ([ids]: [string, string]): boolean => waiting.some(({ id }) => ids.includes(id));
  const set = (reason: string) => setReasons((all) => new Map([...all].filter(isNeeded)).set(key, reason));
  return [reasons.get(key) ?? "", set];
}

function Gone({ queue: { shown, index, goOn } }: { queue: Queue }) {
  const fate = FATES[shown?.state ?? ""];
  const reason = shown?.reason && <Line text={shown.reason} />;
  return (
    <p class="banner warn" role="alert">
      <span>
        {index >= 0 && "Something that you had selected no longer waits. Look again before you decide."}
        {index < 0 && shown && (
          <>
            This approval no longer waits{fate && `: ${fate}`}. {reason}
          </>
        )}
        {index < 0 && !shown && "There is no such approval."}
      </span>
      <button type="button" onClick={goOn}>
        Go on <kbd>Esc</kbd>
      </button>
    </p>
  );
}
