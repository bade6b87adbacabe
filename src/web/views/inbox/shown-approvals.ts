import { useEffect, useState } from "preact/hooks";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";

/** After this long with an empty inbox, the user will not mistake a new approval for the last one. */
const FORGET_MS = 10_000;

export interface ShownApprovals {
  /** Whether a shown approval has left the inbox without a decision from this page. */
  isAnyGone: boolean;
  /** Records the approvals that the buttons would now decide. */
  set(ids: string[]): void;
}

/**
 * Notices when an approval that the user is reading disappears. An agent could otherwise withdraw a call
 * after it was read, and get another approved by the same button.
 */
export function useShownApprovals(pending: ApprovalView[]): ShownApprovals {
  const [watched, set] = useState<string[]>([]);
  const isEmpty = pending.length === 0;
  useEffect(() => {
    const timer = isEmpty ? setTimeout(() => set([]), FORGET_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isEmpty]);
  return { isAnyGone: watched.some((id) => !pending.some((it) => it.id === id)), set };
}
