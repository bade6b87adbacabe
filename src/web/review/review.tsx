import { useMemo } from "preact/hooks";
import type { ApprovalDiff } from "../../../runtime/protocol/diffs.ts";
import { Empty } from "../parts/basics.tsx";
import { entriesOf, type Subject } from "./entries.ts";
import { ReviewLayout } from "./layout.tsx";
import { patchesByPath } from "./patch.ts";
import { useOwnState } from "./view-state.ts";

interface ReviewProps extends Omit<Subject, "id"> {
  plan: string;
  diff: ApprovalDiff;
}

/** A diff to read inside another view. */
export function Review({ plan, diff, ...part }: ReviewProps) {
  const entries = useMemo(() => entriesOf(diff, patchesByPath(diff.patch)), [diff.digest, diff.patch]);
  const state = useOwnState();
  const source = { subject: { id: plan, ...part }, digest: diff.plan_digest ?? diff.digest };
  if (diff.file_count === 0 && !diff.branches && !diff.warnings) return <Empty>No files are changed.</Empty>;
  return <ReviewLayout diff={diff} entries={entries} source={source} state={state} />;
}
