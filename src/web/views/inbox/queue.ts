// Which approvals wait, which one is shown, and which are ticked. The last two are in the address.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ApprovalView } from "../../../../runtime/protocol/shapes.ts";
import { param, paramList, setParams } from "../../address.ts";
import { client } from "../../live.ts";
import { ofType, useQuery } from "../../query.ts";

/** After this long with an empty inbox, the user will not mistake a new approval for the last one. */
const FORGET_MS = 10_000;

export interface Queue {
  waiting: ApprovalView[];
  /** The approval that the address names, even if it no longer waits. Undefined if there is none, or not yet. */
  shown: ApprovalView | undefined;
  /** The place of `shown` in `waiting`, or -1. */
  index: number;
  ticked: ApprovalView[];
  /**
   * Whether the shown or a ticked approval has left without a decision from this page. Nothing is decided then,
   * or an agent could withdraw a call after it was read, and get another approved by the same button.
   */
  isAnyGone: boolean;
  show(id: string): void;
  move(by: number): void;
  setTicks(ids: string[]): void;
  /** Lets go of whatever no longer waits. */
  goOn(): void;
  /** Takes out what this page has decided, before the next list says so. */
  remove(ids: string[], next?: string): void;
}

export function useQueue(listed: ApprovalView[]): Queue {
  const [removed, setRemoved] = useState<string[]>([]);
  const last = useRef<{ shown?: ApprovalView | undefined; index: number }>({ index: 0 }).current;
  const [id, ticks] = [param("approval"), new Set(paramList("ticked"))];
  const inList = listed.find((it) => it.id === id);
  const unlisted = useUnlisted(inList ? undefined : id);
  const waiting = [...listed, ...(unlisted?.state === "pending" ? [unlisted] : [])].filter(
    (it) => !removed.includes(it.id),
  );
  const index = waiting.findIndex((it) => it.id === id);
  const ticked = waiting.filter((it) => ticks.has(it.id));
  const nearest = waiting[Math.min(last.index, waiting.length - 1)]?.id;
  // What was being read stays in view while its fate is looked up.
  const isLookingUp = !inList && unlisted === undefined;
  const shown = inList ?? unlisted ?? (isLookingUp && last.shown?.id === id ? last.shown : undefined);
  Object.assign(last, { shown }, index >= 0 && { index });

  useLayoutEffect(() => {
    if (id === undefined && nearest) setParams({ approval: nearest });
  }, [id, nearest]);
  useForgetting(waiting.length === 0 && (id !== undefined || ticks.size > 0));

  const show = (approval: string | undefined): void =>
    approval === undefined ? undefined : setParams({ approval });
  return {
    waiting,
    shown,
    index,
    ticked,
    isAnyGone:
      (id !== undefined && index < 0 && (!isLookingUp || shown !== undefined)) || ticked.length < ticks.size,
    show,
    move: (by) => show(index < 0 ? nearest : waiting[index + by]?.id),
    setTicks: (ids) => setParams({ ticked: ids }),
    goOn: () => setParams({ approval: index < 0 ? nearest : id, ticked: ticked.map((it) => it.id) }),
    remove(ids, next) {
      setRemoved((earlier) => [...earlier.filter((it) => listed.some(({ id }) => id === it)), ...ids]);
      // The address is read again, since the user may have moved on while the daemon worked.
      setParams({ ticked: paramList("ticked").filter((it) => !ids.includes(it)) });
      if (ids.includes(param("approval") ?? "")) setParams({ approval: next });
    },
  };
}

/** An approval that is past the end of a cut list, or no longer waits. Null if the daemon knows none of that id. */
function useUnlisted(id: string | undefined): ApprovalView | null | undefined {
  const load = async () => ({
    id,
    approval: id ? await client.call("approval.get", { id }).catch(() => null) : undefined,
  });
  const { value } = useQuery(load, [id], { on: ofType("approval") });
  return value?.id === id ? value?.approval : undefined;
}

function useForgetting(isDue: boolean): void {
  useLayoutEffect(() => {
    if (!isDue) return;
    const timer = setTimeout(() => setParams({ approval: undefined, ticked: [] }), FORGET_MS);
    return () => clearTimeout(timer);
  }, [isDue]);
}
