import type { ApprovalDiff } from "../../../../runtime/protocol/diffs.ts";
import { client } from "../../live.ts";
import { Code } from "../../parts/text.tsx";
import { ofType, useQuery } from "../../query.ts";

const NAMED = 5;

/** An approval holds the diff as it was asked for. This says if the plan or the workspace has moved on since. */
export function ApplyWarning({ plan, diff }: { plan: string; diff: ApprovalDiff }) {
  const { value: now } = useQuery(
    () => client.call("plan.diff", { id: plan, fold: true, patch_files: 0 }),
    [],
    {
      on: (event) => event.plan === plan && ofType("plan", "job.succeeded")(event),
      gap_ms: 1000,
    },
  );
  if (!now) return null;
  if (now.digest !== (diff.plan_digest ?? diff.digest))
    return (
      <p class="banner warn">
        The plan has changed since it asked.{" "}
        {diff.scope?.paths || diff.scope?.skip_ignored ? "If that touched these files, the" : "The"} diff
        below is out of date, and approving it applies nothing.
      </p>
    );
  const asked = new Set([...diff.files, ...(diff.folded ?? [])].map(({ path }) => path));
  const conflicts = [
    ...now.files.filter((it) => it.conflict),
    ...(now.folded ?? []).filter((it) => it.conflicts),
  ]
    .map(({ path }) => path)
    .filter((path) => asked.has(path));
  // An apply to a branch leaves the working files alone.
  if (conflicts.length === 0 || diff.scope?.branch) return null;
  return (
    <p class="banner warn">
      <span>
        You have changed <Code text={conflicts.slice(0, NAMED).join(", ")} />
        {conflicts.length > NAMED && " and more"} too, so this apply would be refused.{" "}
        <a href={`#/plans/${plan}/changes`}>Merge the two versions</a>
      </span>
    </p>
  );
}
