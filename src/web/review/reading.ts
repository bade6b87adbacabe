// Holds the diff that the operator is reading still, and notices when the plan has moved on from it.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { DiffView } from "../../../runtime/protocol/diffs.ts";
import { client } from "../live.ts";
import { ofType, type Query, useQuery } from "../query.ts";
import { type Entry, entriesOf, updatedSince } from "./entries.ts";
import { patchesByPath } from "./patch.ts";

/** The first answer has the lines of only this many files, which fill a screen. */
const FIRST_FILES = 12;

const mayChangeFiles = ofType("plan", "process", "wrap", "job.succeeded", "job.failed");

async function snapshotOf(id: string, ownActions: number, isWhole: boolean) {
  const [plan, diff, applies, { processes }] = await Promise.all([
    client.call("plan.get", { id }),
    client.call("plan.diff", { id, fold: true, patch_files: isWhole ? undefined : FIRST_FILES }),
    client.call("plan.applies", { id }),
    client.call("process.list", { plan: id }),
  ]);
  return { plan, diff, applies, hasPrograms: processes.some(({ running }) => running), ownActions, isWhole };
}

export type Snapshot = Awaited<ReturnType<typeof snapshotOf>>;

export interface Reading extends Snapshot {
  entries: Entry[];
  /** The rest of the patch is on its way. */
  isPending: boolean;
  /** The entries that differ from those that were read before `showNewer`. */
  updated: Set<string> | undefined;
  /** Set while the plan's changes are no longer those that are shown. */
  showNewer: (() => void) | undefined;
  /** Runs a call that changes the plan, and then shows its new changes without asking. */
  change<Result>(call: Promise<Result>): Promise<Result>;
}

/** Whether `latest` can be shown without pulling away something that the operator may be about to apply. */
const mayReplace = ({ diff, ownActions }: Snapshot, latest: Snapshot): boolean =>
  latest.diff.digest === diff.digest ||
  latest.ownActions !== ownActions ||
  latest.plan.ended_at !== null ||
  (diff.file_count === 0 && !diff.branches);

/** The diff with all of the patch that the daemon gives at once. Undefined until that has come, or has failed. */
function useWithWholePatch(
  id: string,
  snapshot: Snapshot | undefined,
  onOutdated: () => void,
): DiffView | undefined {
  const first = snapshot?.diff;
  const isPartial = first?.truncated && !snapshot?.isWhole;
  const [whole, setWhole] = useState<DiffView | undefined>(undefined);
  useEffect(() => {
    if (!isPartial) return;
    let isWanted = true;
    const loading = client.call("plan.diff", { id, fold: true }).catch(() => first);
    void loading.then((diff) => {
      if (diff.digest !== first.digest) onOutdated();
      if (isWanted) setWhole(diff.digest === first.digest ? diff : first);
    });
    return () => {
      isWanted = false;
    };
  }, [first?.digest]);
  if (!isPartial) return first;
  return whole?.digest === first.digest ? whole : undefined;
}

export function useReading(id: string): Query<Reading> {
  const [ownActions, setOwnActions] = useState(0);
  const isOutdated = useRef(false);
  // A plan that has changed between the two parts of its diff may do so each time, and is then loaded in one.
  const isBusy = useRef(false);
  const query = useQuery(() => snapshotOf(id, ownActions, isBusy.current), [ownActions], {
    // A diff stages what a running program has written, which is an event. That must not start the next diff for ever.
    on: (event) =>
      event.plan === id &&
      mayChangeFiles(event) &&
      !(isOutdated.current && event.type === "process.changes_staged"),
    gap_ms: 500,
  });
  const latest = query.value;
  // No event tells of the user's own edits, and those are made in another window.
  useEffect(() => {
    addEventListener("focus", query.retry);
    return () => removeEventListener("focus", query.retry);
  }, [query.retry]);

  const read = useRef(latest);
  if (latest && (!read.current || mayReplace(read.current, latest))) read.current = latest;
  isOutdated.current = read.current !== latest;
  const [earlier, setEarlier] = useState<Entry[] | undefined>(undefined);
  const diff = read.current?.diff;
  const whole = useWithWholePatch(id, read.current, () => {
    isBusy.current = true;
    query.retry();
  });
  const patch = (whole ?? diff)?.patch ?? "";
  const patches = useMemo(() => patchesByPath(patch), [patch]);
  const entries = useMemo(() => (diff ? entriesOf(diff, patches) : []), [diff, patches]);
  const updated = useMemo(
    () => earlier && whole && updatedSince(earlier, entries),
    [earlier, entries, !whole],
  );

  function showNewer(): void {
    read.current = latest;
    setEarlier([...entries]);
    query.retry();
  }
  async function change<Result>(call: Promise<Result>): Promise<Result> {
    const result = await call.catch((error) => {
      query.retry();
      throw error;
    });
    setEarlier(undefined);
    setOwnActions((count) => count + 1);
    return result;
  }
  const value = read.current && {
    ...read.current,
    hasPrograms: latest?.hasPrograms ?? false,
    entries,
    updated,
    isPending: !whole,
    showNewer: isOutdated.current ? showNewer : undefined,
    change,
  };
  return { ...query, value };
}
