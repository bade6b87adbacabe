// Conflict markers. They name their own file, so lines that a file has on its own account never pass for them.
import type { TreePath } from "../tree/paths.ts";

export interface Markers {
  start: string;
  middle: string;
  end: string;
}

export function markersFor(path: TreePath): Markers {
  // Only ASCII suits every encoding that the file may have.
  const name = path.replace(/[^ -~]/g, "?");
  return { start: `<<<<<<< plan: ${name}`, middle: "=======", end: `>>>>>>> workspace: ${name}` };
}

/** They count anywhere in a line, since a formatter may have moved them. */
export function hasMarkers(path: TreePath, bytes: Buffer): boolean {
  const { start, end } = markersFor(path);
  return bytes.includes(start) || bytes.includes(end);
}
