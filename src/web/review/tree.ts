// The entries of a review as a tree of folders.
import { type Entry, fileCountOf } from "./entries.ts";

export interface TreeNode {
  /** Folders that each hold only the next are one node, such as `src/web/`. */
  name: string;
  /** That of a folder ends with a slash. */
  path: string;
  /** A folded folder has an entry, and can have listed files in it too. */
  entry?: Entry;
  children: TreeNode[];
  files: number;
}

function joined(node: TreeNode): TreeNode {
  let [last, name] = [node, node.name];
  while (!last.entry && last.children.length === 1 && last.children[0]?.path.endsWith("/")) {
    last = last.children[0];
    name += last.name;
  }
  return { ...last, name, children: last.children.map(joined) };
}

/** The nodes keep the order of the entries. */
export function treeOf(entries: Entry[]): TreeNode[] {
  const root: TreeNode = { name: "", path: "", children: [], files: 0 };
  const byPath = new Map<string, TreeNode>();
  for (const entry of entries) {
    let node = root;
    for (const name of entry.path.split(/(?<=\/)/)) {
      const path = node.path + name;
      const child = byPath.get(path) ?? { name, path, children: [], files: 0 };
      if (!byPath.has(path)) node.children.push(child);
      byPath.set(path, child);
      child.files += fileCountOf(entry);
      node = child;
    }
    node.entry = entry;
  }
  return root.children.map(joined);
}
