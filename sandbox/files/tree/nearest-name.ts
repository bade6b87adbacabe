import { distance } from "fastest-levenshtein";
import { childOf, shown, type TreePath } from "./paths.ts";
import type { Tree } from "./tree.ts";

/** Each comparison is made on the daemon's thread. */
const COMPARED_NAMES = 5000;

/** Names that look alike compare as equal: in either case, with composed accents or not, and with any kind of space. */
const plain = (name: string): string => shown(name).normalize("NFKC").toLowerCase();
const stemOf = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "");

function nearestName(wanted: string, names: string[]): string | undefined {
  const typed = plain(wanted);
  const most = Math.max(1, Math.floor(typed.length / 3));
  let best: { name: string; edits: number } | undefined;
  for (const name of names.slice(0, COMPARED_NAMES)) {
    const other = plain(name);
    const edits = Math.min(distance(typed, other), stemOf(typed) === stemOf(other) ? most : Infinity);
    if (edits <= most && edits < (best?.edits ?? Infinity)) best = { name, edits };
  }
  return best?.name;
}

function namesIn(tree: Tree, folder: TreePath): string[] {
  try {
    return tree.node(folder)?.type === "directory" ? tree.names(folder) : [];
  } catch {
    // A folder that the user may not read has nothing to suggest.
    return [];
  }
}

/** For a resolved path at which nothing is: a sentence that names the nearest path that is there, or nothing. */
export function nearestPathHint(tree: Tree, missing: TreePath): string {
  let found: TreePath = "";
  for (const wanted of missing.split("/")) {
    const names = namesIn(tree, found);
    const name = names.includes(wanted) ? wanted : nearestName(wanted, names);
    if (name === undefined)
      return found === "" ? "" : `. The nearest path that does is ${JSON.stringify(shown(found))}.`;
    found = childOf(found, name);
  }
  return `. Did you mean ${JSON.stringify(shown(found))}?`;
}
