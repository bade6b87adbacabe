import { useEffect, useState } from "preact/hooks";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";

/** After this long with an empty inbox, nobody takes a new approval for the last one. */
const FORGET_MS = 10_000;

export interface ShownApprovals {
  /** Whether one of them has gone without a decision from this page. */
  isAnyGone: boolean;
  /** Names the approvals that a decision would be about. */
  set(ids: string[]): void;
}

/** An agent can withdraw a call that has been read, and so put another under the same button. */
export function useShownApprovals(pending: ApprovalView[]): ShownApprovals {
  const [watched, set] = useState<string[]>([]);
  const isEmpty = pending.length === 0;
  useEffect(() => {
    const timer = isEmpty ? setTimeout(() => set([]), FORGET_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isEmpty]);
  return { isAnyGone: watched.some((id) => !pending.some((it) => it.id === id)), set };
}
