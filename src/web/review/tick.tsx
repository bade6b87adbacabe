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
}

export function Tick({ ticking, node }: TickProps) {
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
        onChange={() => set(state === "all" ? ticks.without(node.path) : ticks.with(node.path))}
      />
    </label>
  );
}
