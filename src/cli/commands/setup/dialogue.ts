import { createInterface } from "node:readline";
import { type FileChange, patchOf } from "../../../setup/preview.ts";
import { visibleLine } from "../../../text/visible.ts";
import { coloured } from "../../diff.ts";

/** Prints the changes as a diff, and says whether there are any. */
export function showChanges(changes: FileChange[]): boolean {
  const patches = changes.map(patchOf).filter(Boolean);
  for (const patch of patches) console.log(coloured(patch));
  return patches.length > 0;
}

/** Anything but a yes, the end of the input too, is a no. */
export function confirm(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise<boolean>((resolve) => {
    lines.once("close", () => resolve(false));
    lines.question(`${visibleLine(question)} [y/N] `, (answer) => resolve(/^y(es)?$/i.test(answer.trim())));
  }).finally(() => lines.close());
}
