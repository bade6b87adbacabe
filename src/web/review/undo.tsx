import type { ListedBranch } from "../../../runtime/protocol/diffs.ts";
import { commitText } from "../../text/diff.ts";
import { clock, counted, number } from "../format.ts";
import { client } from "../live.ts";
import { Confirm } from "../parts/confirm.tsx";
import { Code } from "../parts/text.tsx";
import { undoOutcome } from "./outcomes.ts";
import type { Reading } from "./reading.ts";

const NAMED_COMMITS = 5;

export function Undo({ reading: { plan, applies, change, showNewer } }: { reading: Reading }) {
  if (!applies.newest) return null;
  const { number: apply, applied_at, files, paths, branches } = applies.newest;
  const isWhole = plan.state === "applied" && applies.count === 1;
  return (
    <Confirm
      verb="Undo"
      label={isWhole ? undefined : "Undo the last apply"}
      kind={plan.ended_at ? "danger" : undefined}
      title={isWhole ? "Undo this plan?" : "Undo the last apply?"}
      disabled={showNewer !== undefined}
      done={undoOutcome}
      run={() => change(client.call("plan.undo", { id: plan.id, apply }))}
    >
      <p class={plan.ended_at ? "banner warn" : undefined}>
        This takes back the apply of {clock(applied_at)}.{" "}
        {plan.ended_at
          ? "The plan has ended, so Toolward has no other copy of that work."
          : "That work is staged in the plan again."}
      </p>
      {branches.map((branch) => (
        <DeletedBranch key={branch.name} {...branch} />
      ))}
      {files > 0 && (
        <div>
          <p>It changes {counted(files, "file")} back in the workspace:</p>
          <Names names={paths} count={files} />
        </div>
      )}
    </Confirm>
  );
}

const DeletedBranch = ({ name, commits, commit_count }: ListedBranch) => (
  <div>
    <p>
      It <b>deletes the branch</b> <Code text={name} /> and its {counted(commit_count, "commit")}, unless you
      have moved it or checked it out:
    </p>
    <Names names={commits.slice(0, NAMED_COMMITS).map(commitText)} count={commit_count} />
  </div>
);

const Names = ({ names, count }: { names: string[]; count: number }) => (
  <ul class="listing">
    {names.map((name) => (
      <li key={name}>
        <Code text={name} />
      </li>
    ))}
    {count > names.length && <li>and {number(count - names.length)} more</li>}
  </ul>
);
