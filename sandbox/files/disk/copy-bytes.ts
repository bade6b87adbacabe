import { runTask } from "./task-runner.ts";
import { diskPathOf } from "./tasks/effort.ts";
import type { FileCopy } from "./tasks/file-bytes.ts";

/** Copies a file that may be changing, up to the size that it has now. Its holes are kept. */
export const copyBytes = (
  source: Buffer | string,
  target: Buffer | string,
  flags: FileCopy["flags"],
  attributes?: FileCopy["attributes"],
): Promise<void> =>
  runTask("copyFile", { source: diskPathOf(source), target: diskPathOf(target), flags, attributes });
