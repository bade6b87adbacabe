import { useMemo, useState } from "preact/hooks";
import type { DiffView } from "../../../runtime/protocol/diffs.ts";
import { formatCount, number } from "../format.ts";
import { type PatchLine, parsePatch } from "../patch.ts";
import { Badge, Empty, More } from "./basics.tsx";
import { Fold } from "./fold.tsx";
import { Code, Text } from "./text.tsx";

const OPEN_FILES = 10;
const FILES_AT_ONCE = 200;
const LINES_AT_ONCE = 500;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

export function Diff({ diff }: { diff: DiffView }) {
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  // Every section of the patch is shown, even if its path is spelt differently in the list of files.
  const files = useMemo(() => {
    const listed = new Map(diff.files.map((file) => [file.path, file]));
    const sections = parsePatch(diff.patch);
    const patched = new Set(sections.map(({ path }) => path));
    const rest = diff.files.filter(({ path }) => !patched.has(path)).map(({ path }) => ({ path, lines: [] }));
    const all = [...sections, ...rest].map((file) => ({
      change: "modified",
      ...listed.get(file.path),
      ...file,
    }));
    // Files that the user has changed too come first, since only the first few start unfolded.
    return all.toSorted((a, b) => +!a.conflict - +!b.conflict || +!a.changed_by_user - +!b.changed_by_user);
  }, [diff]);
  if (diff.file_count === 0) return <Empty>No files are changed.</Empty>;
  return (
    <div class="diff">
      {diff.truncated && (
        <p class="banner warn">
          This is not all of it: {formatCount(diff.file_count, "path")} change, and the rest is too large to
          show.
        </p>
      )}
      {files[0]?.conflict && (
        <p class="banner warn">
          You have changed some of these files since the plan did, so an apply would be refused. Put them back
          as they were, or roll the plan back to a checkpoint.
        </p>
      )}
      {files.some((file) => file.changed_by_user) && (
        <p class="banner warn">
          You have changed some of these files, and the agent has not read your changes. The plan may drop
          them.
        </p>
      )}
      {files.slice(0, limit).map(({ path, change, changed_by_user, conflict, lines }, index) => {
        const count = (kind: string): number => lines.filter((line) => line.kind === kind).length;
        const summary = (
          <>
            <Code text={path} />
            <span class="plus">+{count("added")}</span>
            <span class="minus">−{count("removed")}</span>
            <Badge of={change} />
            {conflict && <span class="badge bad">conflict</span>}
            {changed_by_user && <span class="badge bad">changed by you</span>}
          </>
        );
        return (
          <Fold key={path} kind="file" summary={summary} startsOpen={index < OPEN_FILES}>
            {() => <Lines lines={lines} />}
          </Fold>
        );
      })}
      <More if={files.length > limit} show={() => setLimit(limit + FILES_AT_ONCE)}>
        Show more of the other {number(files.length - limit)} files
      </More>
    </div>
  );
}

function Lines({ lines }: { lines: PatchLine[] }) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  if (lines.length === 0) return <Empty>No lines to show.</Empty>;
  return (
    <>
      {lines.slice(0, limit).map(({ kind, text, before, after }, index) => (
        <div key={index} class={`line ${kind}`}>
          <span>{before}</span>
          <span>{after}</span>
          <span>{SIGNS[kind]}</span>
          <code>
            <Text text={text} />
          </code>
        </div>
      ))}
      <More if={lines.length > limit} show={() => setLimit(limit * 4)}>
        Show more of the other {number(lines.length - limit)} lines
      </More>
    </>
  );
}
