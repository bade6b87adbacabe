import { useMemo, useState } from "preact/hooks";
import type {
  ApprovalDiff,
  Fold as FoldedFolder,
  ListedBranch,
  ListedFile,
} from "../../../runtime/protocol/diffs.ts";
import { commitText, foldText, scopeText, withoutOldPaths } from "../../text/diff.ts";
import { formatCount, number } from "../format.ts";
import { client } from "../live.ts";
import { Badge, Empty, Loaded, More } from "../parts/basics.tsx";
import { Fold } from "../parts/fold.tsx";
import { Code, Line, Text } from "../parts/text.tsx";
import { useQuery } from "../query.ts";
import { type PatchLine, parsePatch } from "./patch.ts";

const OPEN_FILES = 10;
const FILES_AT_ONCE = 200;
const LINES_AT_ONCE = 500;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

export function Review({ plan, diff }: { plan: string; diff: ApprovalDiff }) {
  const { scope, branches = [], warnings = [] } = diff;
  return (
    <div class="diff">
      {[...(scope ? [scopeText(scope)] : []), ...warnings].map((text) => (
        <p key={text} class="banner warn">
          <Line text={text} />
        </p>
      ))}
      {branches.map((branch) => (
        <Branch key={branch.name} {...branch} />
      ))}
      <Files plan={plan} diff={diff} openFiles={OPEN_FILES} />
    </div>
  );
}

function Branch({ name, commits, commit_count }: ListedBranch) {
  const summary = (
    <>
      <Code text={name} />
      <small>{formatCount(commit_count, "commit")}</small>
      <Badge of="branch" />
    </>
  );
  return (
    <Fold kind="file commits" summary={summary} startsOpen>
      {() => (
        <ul class="paths">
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

interface FolderProps {
  plan: string;
  fold: FoldedFolder;
  digest: string;
}

function Folder(props: FolderProps) {
  const summary = (
    <>
      <Code text={`${props.fold.path}/`} />
      <small>{foldText(props.fold)}</small>
      <Badge of="ignored" />
    </>
  );
  return (
    <Fold kind="file folder" summary={summary}>
      {() => <OpenedFolder {...props} />}
    </Fold>
  );
}

function OpenedFolder({ plan, fold: { path }, digest }: FolderProps) {
  const query = useQuery(() => client.call("plan.diff", { id: plan, path, fold: true }), [digest]);
  return <Loaded query={query}>{(diff) => <Files plan={plan} diff={diff} openFiles={0} />}</Loaded>;
}

function Files({ plan, diff, openFiles }: { plan: string; diff: ApprovalDiff; openFiles: number }) {
  const { folded = [], digest } = diff;
  const [limit, setLimit] = useState(FILES_AT_ONCE);
  // Every section of the patch is shown, even if its path is spelt differently in the list of files.
  const files = useMemo(() => {
    const listed = new Map(diff.files.map((file) => [file.path, file]));
    const sections = parsePatch(diff.patch);
    const patched = new Set(sections.map(({ path }) => path));
    const rest = withoutOldPaths(diff.files)
      .filter(({ path }) => !patched.has(path))
      .map(({ path }) => ({ path, lines: undefined }));
    const all = [...sections, ...rest].map((file) => ({
      change: "modified",
      ...listed.get(file.path),
      ...file,
    }));
    // Files that the user has changed too come first, since only the first few start unfolded.
    return all.toSorted(
      (a, b) =>
        +!a.conflict - +!b.conflict ||
        +!a.unresolved - +!b.unresolved ||
        +!a.changed_by_user - +!b.changed_by_user,
    );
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
      {(files[0]?.conflict || folded.some((fold) => fold.conflicts)) && (
        <p class="banner warn">
          You have changed some of these files since the plan did, so an apply would be refused. To take your
          changes into the plan: <code>toolward plan merge {plan}</code>
        </p>
      )}
      {files.some((file) => file.unresolved) && (
        <p class="banner warn">
          A merge has left conflict markers in some of these files. An apply is refused until they are taken
          out.
        </p>
      )}
      {files.some((file) => file.changed_by_user) && (
        <p class="banner warn">
          You have changed some of these files, and the agent has not read your changes. The plan may drop
          them.
        </p>
      )}
      {folded.map((fold) => (
        <Folder key={fold.path} plan={plan} fold={fold} digest={digest} />
      ))}
      {files.slice(0, limit).map((file, index) => {
        const { path, change, renamed_from, changed_by_user, conflict, unresolved, lines } = file;
        const count = (kind: string): number => lines?.filter((line) => line.kind === kind).length ?? 0;
        const isLeftOut = lines === undefined && diff.truncated;
        const summary = (
          <>
            <Code text={renamed_from ? `${renamed_from} → ${path}` : path} />
            {!isLeftOut && <span class="plus">+{count("added")}</span>}
            {!isLeftOut && <span class="minus">−{count("removed")}</span>}
            <Badge of={renamed_from ? "renamed" : change} />
            {conflict && <span class="badge bad">conflict</span>}
            {unresolved && <span class="badge bad">unresolved</span>}
            {changed_by_user && <span class="badge bad">changed by you</span>}
          </>
        );
        return (
          <Fold key={path} kind="file" summary={summary} startsOpen={index < openFiles && !isLeftOut}>
            {() =>
              isLeftOut ? (
                <LeftOutLines plan={plan} file={file} digest={digest} />
              ) : (
                <Lines lines={lines ?? []} />
              )
            }
          </Fold>
        );
      })}
      <More if={files.length > limit} show={() => setLimit(limit + FILES_AT_ONCE)}>
        Show more of the other {number(files.length - limit)} files
      </More>
    </div>
  );
}

/** Loads a file that did not fit in the patch. */
function LeftOutLines({
  plan,
  file,
  digest,
}: {
  plan: string;
  file: Pick<ListedFile, "path" | "renamed_from">;
  digest: string;
}) {
  const paths = [file.path, file.renamed_from ?? file.path];
  const query = useQuery(() => client.call("plan.diff", { id: plan, paths, fold: true }), [digest]);
  const linesIn = (patch: string) => parsePatch(patch).find(({ path }) => path === file.path)?.lines ?? [];
  return <Loaded query={query}>{({ patch }) => <Lines lines={linesIn(patch)} />}</Loaded>;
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
