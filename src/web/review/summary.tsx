import type { DiffView, ListedBranch } from "../../../runtime/protocol/diffs.ts";
import { changedFilesIn, commitText, unlistedIn } from "../../text/diff.ts";
import { counted, number } from "../format.ts";
import { Badge } from "../parts/basics.tsx";
import { Fold } from "../parts/fold.tsx";
import { Code } from "../parts/text.tsx";
import { type Entry, filesIn, isFile, lacksLines } from "./entries.ts";
import { LineCounts } from "./marks.tsx";

/** The totals, each with what it leaves out or counts twice. */
export function Totals({
  diff,
  entries,
  isPending,
}: {
  diff: DiffView;
  entries: Entry[];
  isPending: boolean;
}) {
  const files = entries.filter(isFile);
  const sum = (kind: "added" | "removed"): number =>
    files.reduce((all, { patch }) => all + (patch?.[kind] ?? 0), 0);
  const folded = filesIn(entries.filter(({ fold }) => fold));
  const renamed = files.filter((file) => file.renamed_from).length;
  const uncounted = files.filter(lacksLines).length + unlistedIn(diff);
  const remarks = [
    folded > 0 && `${number(folded)} in ignored folders`,
    renamed > 0 && `${counted(renamed, "rename")} counted under both names`,
    diff.folder_count && `and ${counted(diff.folder_count, "folder")}`,
    !isPending && uncounted > 0 && `the lines of ${counted(uncounted, "file")} are not counted`,
  ].filter(Boolean);
  return (
    <p class="totals">
      <b>{counted(changedFilesIn(diff), "file")} changed</b>{" "}
      {!isPending && <LineCounts of={{ added: sum("added"), removed: sum("removed") }} />}{" "}
      {remarks.length > 0 && <small>{remarks.join("; ")}</small>}
    </p>
  );
}

export function Branch({ name, commits, commit_count }: ListedBranch) {
  const summary = (
    <span class="change-summary">
      <Code text={name} /> <small>{counted(commit_count, "commit")}</small> <Badge of="branch" />
    </span>
  );
  return (
    <Fold kind="change commits" summary={summary} startsOpen>
      {() => (
        <ul>
          {commits.map((commit) => (
            <li key={commit.id}>
              <Code text={commitText(commit)} />
            </li>
          ))}
          {commit_count > commits.length && <li>and {number(commit_count - commits.length)} more</li>}
        </ul>
      )}
    </Fold>
  );
}
