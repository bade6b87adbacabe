import { visibleLine } from "../../text/visible.ts";
import type { Ticks } from "./ticks.ts";
import type { TreeNode } from "./tree.ts";

export interface Ticking {
  ticks: Ticks;
  set(paths: string[]): void;
}

interface TickProps {
  ticking: Ticking | undefined;
  node: Pick<TreeNode, "path" | "entry" | "children">;
  /** A filter hides some of the files, which a folder's tick must then leave alone. */
  isFiltered?: boolean;
}

const entryPathsIn = ({ path, entry, children }: TickProps["node"]): string[] =>
  entry ? [path] : children.flatMap(entryPathsIn);

export function Tick({ ticking, node, isFiltered }: TickProps) {
  if (!ticking) return null;
  const { ticks, set } = ticking;
  const state = ticks.stateOf(node);
  return (
    <label class="tick">
      <input
        type="checkbox"
        aria-label={`Choose ${visibleLine(node.path)}`}
        checked={state === "all"}
        indeterminate={state === "some"}
        onChange={() =>
          set(ticks[state === "all" ? "without" : "with"](isFiltered ? entryPathsIn(node) : [node.path]))
        }
      />
    </label>
  );
}
