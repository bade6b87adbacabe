import { ListTree } from "lucide-preact";
import type { ComponentChildren as Children } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ApprovalDiff } from "../../../runtime/protocol/diffs.ts";
import { scopeText, unlistedIn } from "../../text/diff.ts";
import { counted, number } from "../format.ts";
import { Line } from "../parts/text.tsx";
import { EntryList, type EntryListProps } from "./entry-list.tsx";
import { FileTree } from "./file-tree.tsx";
import { MarkNotices, UnlistedNotice, UpdatedNotice } from "./notices.tsx";
import { Branch, Totals } from "./summary.tsx";
import { treeOf } from "./tree.ts";

/** With more entries than this, the tree's folders start closed. */
const OPEN_TREE_ENTRIES = 300;

interface LayoutProps extends EntryListProps {
  diff: ApprovalDiff;
  /** What can be done with the changes. It stays in sight. */
  actions?: Children;
}

/** A whole review: its totals, warnings and commits, and the tree beside the changes, or above them where it is narrow. */
export function ReviewLayout({ diff, actions, entries: all, ...list }: LayoutProps) {
  const { scope, branches = [], warnings = [] } = diff;
  const { state, ticking, updated, isPending = false } = list;
  const [[find = ""], [chosen]] = [state.list("find"), state.list("file")];
  const entries = useMemo(
    () => all.filter(({ path }) => path.toLowerCase().includes(find.toLowerCase())),
    [all, find],
  );
  const tree = useMemo(() => treeOf(entries), [entries]);
  const [isTreeShown, setTreeShown] = useState(false);
  const [choices, setChoices] = useState(0);
  const element = useRef<HTMLDivElement>(null);
  const hasTree = all.length > 1;

  function choose(path: string): void {
    const isFound = entries.some((entry) => entry.path === path);
    state.set({
      file: [path],
      flip: state.list("flip").filter((it) => it !== path),
      find: isFound ? [find] : [],
    });
    setTreeShown(false);
    setChoices(choices + 1);
  }
  // Once the rest of the patch has come, the chosen entry has moved.
  useLayoutEffect(
    () => void element.current?.querySelector(".change.chosen")?.scrollIntoView(),
    [chosen, choices, isPending],
  );

  return (
    <div ref={element} class="review">
      <div class="review-bar">
        {diff.file_count > 0 ? (
          <Totals diff={diff} entries={all} isPending={isPending} />
        ) : (
          <p class="totals" />
        )}
        {hasTree && (
          <button
            type="button"
            class="tree-toggle"
            aria-expanded={isTreeShown}
            onClick={() => setTreeShown(!isTreeShown)}
          >
            <ListTree size={15} /> Files
          </button>
        )}
        {actions}
      </div>
      {[...(scope ? [scopeText(scope)] : []), ...warnings].map((text) => (
        <p key={text} class="banner warn">
          <Line text={text} />
        </p>
      ))}
      <UnlistedNotice count={unlistedIn(diff)} />
      {updated && <UpdatedNotice entries={all} updated={updated} choose={choose} />}
      <MarkNotices entries={all} choose={choose} />
      {branches.map((branch) => (
        <Branch key={branch.name} {...branch} />
      ))}
      <div class={`review-body ${hasTree ? "with-tree" : ""}`}>
        {hasTree && (
          <div class={`tree-pane ${isTreeShown || find ? "shown" : ""}`}>
            <input
              type="search"
              aria-label="Filter the files"
              placeholder="Filter the files"
              value={find}
              onInput={({ currentTarget }) => state.set({ find: [currentTarget.value] })}
            />
            {find && (
              <small role="status">
                {number(entries.length)} of {counted(all.length, "path")}. Without ticks, an apply takes them
                all.
              </small>
            )}
            <FileTree
              {...{ tree, state, isPending, ticking, updated, choose }}
              startsOpen={entries.length <= OPEN_TREE_ENTRIES}
            />
          </div>
        )}
        <EntryList {...list} entries={entries} />
      </div>
    </div>
  );
}
