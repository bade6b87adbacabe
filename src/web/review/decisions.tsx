// The buttons that act on a plan's changes. Each gives the daemon the digest or the number of what was read.
import { changedFilesIn, foldText, unlistedIn } from "../../text/diff.ts";
import { setParams } from "../address.ts";
import { counted, number } from "../format.ts";
import { client } from "../live.ts";
import { Badge } from "../parts/basics.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Code, Line } from "../parts/text.tsx";
import { type Entry, filesIn, isFile, lacksLines } from "./entries.ts";
import { changeOf, LineCounts } from "./marks.tsx";
import { hasConflicts, MarkNotices, Naming } from "./notices.tsx";
import { applyOutcome, mergeOutcome } from "./outcomes.ts";
import type { Reading } from "./reading.ts";
import type { Ticks } from "./ticks.ts";
import { Undo } from "./undo.tsx";

const LISTED_ENTRIES = 30;

interface DecisionProps {
  reading: Reading;
  /** The ticked paths. Undefined for all of the plan. */
  paths: string[] | undefined;
  /** The entries that those cover. */
  entries: Entry[];
  disabled: boolean;
}

export function Decisions({ reading, ticks }: { reading: Reading; ticks: Ticks }) {
  const { plan, diff, entries: all, isPending, showNewer } = reading;
  const chosen = ticks.chosenOf(all);
  // The daemon takes ticks that leave nothing out as a plain apply, which ends the plan.
  const isPart = chosen.length > 0 && (chosen.length < all.length || unlistedIn(diff) > 0);
  const disabled = isPending || showNewer !== undefined;
  const props = {
    reading,
    disabled,
    paths: isPart ? ticks.paths : undefined,
    entries: isPart ? chosen : all,
  };
  const canApply = !plan.ended_at && (diff.file_count > 0 || diff.branches !== undefined);
  return (
    <div class="row">
      {chosen.length > 0 && (
        <button type="button" onClick={() => setParams({ tick: undefined })}>
          Clear ticks
        </button>
      )}
      <Undo reading={reading} />
      {canApply && hasConflicts(props.entries) && <Merge {...props} />}
      {canApply && !isPart && <ApplyToBranch {...props} />}
      {canApply && <Apply {...props} />}
    </div>
  );
}

function Listing({ entries }: { entries: Entry[] }) {
  return (
    <ul class="listing">
      {entries.slice(0, LISTED_ENTRIES).map((entry) => (
        <li key={entry.path}>
          <Badge of={isFile(entry) ? changeOf(entry) : "ignored"} />
          <Code
            text={isFile(entry) && entry.renamed_from ? `${entry.renamed_from} → ${entry.path}` : entry.path}
          />
          {isFile(entry) ? <LineCounts of={entry.patch} /> : <small>{foldText(entry.fold)}</small>}
        </li>
      ))}
      {entries.length > LISTED_ENTRIES && <li>and {number(entries.length - LISTED_ENTRIES)} more</li>}
    </ul>
  );
}

/** What an apply takes although the review has not shown it. */
function Unseen({ reading: { diff }, paths, entries }: DecisionProps) {
  const unlisted = unlistedIn(diff);
  return (
    <>
      {unlisted > 0 && (
        <p class="banner warn">
          The review could not list {counted(unlisted, "more changed path")}.{" "}
          {paths ? "Those that lie in a ticked folder are applied too." : "They are applied too."}
        </p>
      )}
      <Naming entries={entries.filter(lacksLines)}>
        These are applied too, and their lines were shown only if you loaded them:
      </Naming>
    </>
  );
}

function Apply(props: DecisionProps) {
  const { reading, paths, entries, disabled } = props;
  const { plan, diff } = reading;
  const files = counted(paths ? filesIn(entries) : changedFilesIn(diff), "file");
  const { branches = [], warnings = [] } = paths ? {} : diff;
  // With ticks, an ignored folder is taken only if it is ticked or lies in a ticked folder.
  const canSkip = !paths && entries.some(({ fold }) => fold);
  async function run(form: FormData) {
    const params = { id: plan.id, digest: diff.digest, paths, skip_ignored: form.has("skip") || undefined };
    const result = await reading.change(client.call("plan.apply", params));
    setParams({ tick: undefined });
    return result;
  }
  return (
    <Confirm
      verb="Apply"
      label={paths ? `Apply ${files}` : undefined}
      kind="primary"
      title={`Apply changes to ${paths && unlistedIn(diff) > 0 ? "at least " : ""}${files}?`}
      disabled={disabled || entries.some((entry) => isFile(entry) && (entry.conflict || entry.unresolved))}
      done={applyOutcome}
      run={run}
    >
      <p>
        {paths
          ? "Only these changes go into the workspace. The plan stays open with the rest, and with its commits."
          : "Exactly these changes go into the workspace, and the plan ends."}
      </p>
      <MarkNotices entries={entries} />
      <Unseen {...props} />
      {warnings.map((text) => (
        <p key={text} class="banner warn">
          <Line text={text} />
        </p>
      ))}
      {canSkip && (
        <label class="choice">
          <input type="checkbox" name="skip" />
          Leave out the folders and files that git ignores. The plan stays open with them.
        </label>
      )}
      <Listing entries={entries} />
      {branches.map(({ name, commit_count }) => (
        <p key={name}>
          The new branch <Code text={name} /> gets {counted(commit_count, "commit")}.
        </p>
      ))}
    </Confirm>
  );
}

function ApplyToBranch(props: DecisionProps) {
  const { plan, diff, change } = props.reading;
  const run = (form: FormData) =>
    change(
      client.call("plan.apply", { id: plan.id, digest: diff.digest, branch: String(form.get("branch")) }),
    );
  return (
    <Confirm
      verb="Apply to a branch"
      title="Put this plan on a new branch?"
      disabled={props.disabled}
      done={applyOutcome}
      run={run}
    >
      <p>
        The branch gets the plan's commits, and one more for what it left uncommitted. Your working files stay
        as they are. Ignored files that the plan did not commit are dropped, and the plan ends.
      </p>
      <label>
        Name of the branch
        <input name="branch" autocomplete="off" autocapitalize="none" spellcheck={false} />
      </label>
      <Unseen {...props} />
    </Confirm>
  );
}

function Merge({ reading: { plan, diff, change }, paths, entries, disabled }: DecisionProps) {
  const run = () => change(client.call("plan.merge", { id: plan.id, digest: diff.digest, paths }));
  return (
    <Confirm
      verb="Merge"
      kind="primary"
      title="Merge your changes into the plan?"
      disabled={disabled}
      done={mergeOutcome}
      run={run}
    >
      <p>
        The plan takes in your newer versions of these. Where you both changed the same lines, its file gets
        conflict markers. Your own files stay as they are, and a rollback takes the merge back.
      </p>
      <Listing entries={entries.filter((entry) => hasConflicts([entry]))} />
    </Confirm>
  );
}
