import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../../../runtime/base/limits.ts";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { act, canAct } from "../../actions.ts";
import { formatCount, money } from "../../format.ts";
import { useKeys } from "../../keys.ts";
import { client } from "../../live.ts";
import type { ShownApprovals } from "./shown-approvals.ts";

/**
 * The buttons are disabled this long after the shown approval changes, so that a press meant for one approval
 * cannot decide the next.
 */
const SETTLE_MS = 350;

interface DecisionBarProps {
  approvals: ApprovalView[];
  isBatch: boolean;
  shown: ShownApprovals;
}

export function DecisionBar({ approvals, isBatch, shown }: DecisionBarProps) {
  const ids = approvals.map(({ id }) => id);
  const subject = ids.join();
  const [settled, setSettled] = useState("");
  const [reason, setReason] = useState("");
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(subject), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [subject]);
  useLayoutEffect(() => {
    if (!shown.isAnyGone) shown.set(ids);
  }, [subject]);
  const isReady = settled === subject && !shown.isAnyGone && canAct();

  function goOn(): void {
    if (!shown.isAnyGone) return;
    shown.set(ids);
    setReason("");
  }

  async function decide(decision: "approve" | "deny"): Promise<void> {
    if (!isReady) return;
    const what = isBatch ? formatCount(ids.length, "call") : approvals[0]?.tool;
    const params = { ids, decision, reason: reason.trim() || undefined };
    const done = `${decision === "approve" ? "Approved" : "Denied"} ${what}.`;
    shown.set([]);
    if (await act(() => client.call("approval.decide_many", params), done)) setReason("");
    else shown.set(ids);
  }
  useKeys({
    a: () => decide("approve"),
    d: () => decide("deny"),
    r: () => field.current?.focus(),
    Escape: goOn,
  });

  const cost = approvals.reduce((sum, approval) => sum + approval.cost, 0);
  const count = isBatch ? ` ${ids.length} selected` : "";
  return (
    <div class="decision-bar">
      {shown.isAnyGone && (
        <p class="banner warn" role="alert">
          What you were reading, or had selected, no longer waits. Look again before you decide.
          <button type="button" onClick={goOn}>
            Go on <kbd>Esc</kbd>
          </button>
        </p>
      )}
      <input
        ref={field}
        aria-label="Reason"
        placeholder="A reason for the agent (optional)"
        maxLength={LIMITS.note_chars}
        value={reason}
        onInput={({ currentTarget }) => setReason(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
      />
      {isBatch && cost > 0 && <small>{money(cost)} in all</small>}
      <button type="button" class="danger" disabled={!isReady} onClick={() => decide("deny")}>
        Deny{count} <kbd>d</kbd>
      </button>
      <button type="button" class="primary" disabled={!isReady} onClick={() => decide("approve")}>
        Approve{count} <kbd>a</kbd>
      </button>
    </div>
  );
}
