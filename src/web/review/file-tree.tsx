import { ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";
import { number } from "../format.ts";
import { More, toneOf } from "../parts/basics.tsx";
import { Line } from "../parts/text.tsx";
import { useRisingCount } from "./gradual.ts";
import { changeOf, LineCounts, MARKS, marksOf } from "./marks.tsx";
import { Tick, type Ticking } from "./tick.tsx";
import type { TreeNode } from "./tree.ts";
import { flip, type ViewState } from "./view-state.ts";

const FIRST_ROWS = 32;
const ROWS_AT_ONCE = 400;
const DEEPEST_INDENT = 8;

interface FileTreeProps {
  tree: TreeNode[];
  state: ViewState;
  startsOpen: boolean;
  /** The counts of lines are on their way, so more than a screen of rows would be drawn twice. */
  isPending: boolean;
  ticking: Ticking | undefined;
  updated: Set<string> | undefined;
  choose(path: string): void;
}

interface Row {
  node: TreeNode;
  depth: number;
  isOpen: boolean;
}

export function FileTree({ tree, state, startsOpen, isPending, ticking, updated, choose }: FileTreeProps) {
  const [[chosen], [find], flipped] = [state.list("file"), state.list("find"), state.list("flip_folder")];
  const rowsOf = (nodes: TreeNode[], depth: number): Row[] =>
    nodes.flatMap((node) => {
      const isOpen = !!node.entry || startsOpen !== flipped.includes(node.path);
      return [{ node, depth, isOpen }, ...(isOpen ? rowsOf(node.children, depth + 1) : [])];
    });
  const rows = rowsOf(tree, 0);
  const [limit, setLimit] = useState(ROWS_AT_ONCE);
  const count = useRisingCount(FIRST_ROWS, FIRST_ROWS, Math.min(isPending ? FIRST_ROWS : limit, rows.length));
  return (
    <>
      <ul class="tree" aria-label="Changed files">
        {rows.slice(0, count).map(({ node, depth, isOpen }) => (
          <li key={node.path} style={{ "--depth": Math.min(depth, DEEPEST_INDENT) }}>
            <Tick ticking={ticking} node={node} isFiltered={!!find} />
            <button
              type="button"
              aria-expanded={node.entry ? undefined : isOpen}
              aria-current={node.path === chosen || undefined}
              onClick={() => (node.entry ? choose(node.path) : flip(state, "flip_folder", node.path))}
            >
              <Label node={node} isUpdated={updated?.has(node.path) ?? false} />
            </button>
          </li>
        ))}
      </ul>
      <More if={rows.length > limit} show={() => setLimit(limit + ROWS_AT_ONCE)}>
        Show more of the other {number(rows.length - limit)}
      </More>
    </>
  );
}

function Label({ node: { name, entry, files }, isUpdated }: { node: TreeNode; isUpdated: boolean }) {
  const file = entry?.fold ? undefined : entry;
  const change = file ? changeOf(file) : "ignored";
  const [mark] = file ? marksOf(file) : [];
  return (
    <>
      {entry ? (
        <span class={`letter ${toneOf(change)}`} role="img" aria-label={change} title={change}>
          {change[0]?.toUpperCase()}
        </span>
      ) : (
        <ChevronRight size={14} />
      )}
      <span class="name">
        <Line text={name} />
      </span>
      {isUpdated && <span class="badge warn">updated</span>}
      {mark && <span class="badge bad">{MARKS[mark]}</span>}
      {file ? <LineCounts of={file.patch} /> : <small>{number(files)}</small>}
    </>
  );
}
