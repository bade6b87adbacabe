// The ticks of a partial apply. Each is a path as `plan.apply` takes it, and covers all that lies below it.
import { type Entry, isFile } from "./entries.ts";
import type { TreeNode } from "./tree.ts";

export type TickState = "all" | "some" | "none";

const bare = (path: string): string => path.replace(/\/$/, "");

const covers = (tick: string, path: string): boolean => `${path}/`.startsWith(`${bare(tick)}/`);

export class Ticks {
  readonly paths: string[];
  readonly #tree: TreeNode[];
  readonly #set: Set<string>;

  constructor(paths: string[], tree: TreeNode[]) {
    this.#set = new Set(paths.map(bare));
    this.#tree = tree;
    this.paths = [...this.#set];
  }

  has(path: string): boolean {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1))
      if (this.#set.has(path.slice(0, end))) return true;
    return false;
  }

  stateOf({ path, entry, children }: Pick<TreeNode, "path" | "entry" | "children">): TickState {
    if (this.has(path)) return "all";
    if (this.paths.length === 0) return "none";
    const states = children.map((child) => this.stateOf(child));
    if (states.every((state) => state === "none")) return "none";
    return !entry && states.every((state) => state === "all") ? "all" : "some";
  }

  /** What an apply of the ticks takes. Either half of a rename brings the other. */
  chosenOf(entries: Entry[]): Entry[] {
    return entries.filter(
      (entry) => this.has(entry.path) || (isFile(entry) && this.has(entry.renamed_from ?? "")),
    );
  }

  with(paths: string[]): string[] {
    const added = new Ticks(paths, this.#tree);
    return [...this.paths.filter((tick) => !added.has(tick)), ...added.paths];
  }

  /** The tick of a folder above one of these paths gives way to ticks of all else in that folder. */
  without(paths: string[]): string[] {
    const removed = new Ticks(paths, this.#tree);
    const kept = (nodes: TreeNode[]): string[] =>
      nodes.flatMap((node) => {
        if (removed.has(node.path)) return [];
        return this.has(node.path) && removed.stateOf(node) === "none"
          ? bare(node.path)
          : kept(node.children);
      });
    return kept(this.#tree);
  }
}

/** An address can outlast the changes that it has ticked. Only the ticks that still cover an entry count. */
export function ticksOf(paths: string[], tree: TreeNode[]): Ticks {
  const isUsed = (tick: string, nodes: TreeNode[]): boolean =>
    nodes.some((node) => covers(tick, node.path) || (covers(node.path, tick) && isUsed(tick, node.children)));
  return new Ticks(
    paths.filter((tick) => isUsed(tick, tree)),
    tree,
  );
}
