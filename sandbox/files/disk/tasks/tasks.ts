// The work on single files that can run in another thread, and what such a thread does with a batch of it.
import { FileError } from "../../tree/paths.ts";
import type { Effort } from "./effort.ts";
import { copyFile, hashFile } from "./file-bytes.ts";
import { makeFolders, removeFolders } from "./folders.ts";
import { checkListings, listFolder } from "./list-folder.ts";
import { removeTree, unlinkFile } from "./remove-tree.ts";
import { linkBlob, storeBytes, storeFile } from "./store-blob.ts";
import { addFile, addFolder, removeFile, replaceFile } from "./swap.ts";

export const TASKS = {
  addFile,
  addFolder,
  checkListings,
  copyFile,
  hashFile,
  linkBlob,
  listFolder,
  makeFolders,
  removeFile,
  removeFolders,
  removeTree,
  replaceFile,
  storeBytes,
  storeFile,
  unlinkFile,
};

export type Tasks = typeof TASKS;

export interface TaskCall {
  name: keyof Tasks;
  input: unknown;
  /** Shared with the daemon's thread, which sets it to 1 to cancel. */
  cancelled: Int32Array | undefined;
}

/** An error loses its code and its class on the way from a thread, so it goes as data. */
export type TaskResult =
  { output: unknown } | { code: string | undefined; message: string; isFileError: boolean };

export async function perform(
  { name, input, cancelled }: TaskCall,
  expect: Effort["expect"],
): Promise<unknown> {
  const stopIfCancelled = (): void => {
    if (cancelled && Atomics.load(cancelled, 0)) throw new FileError("ECANCELED", "the job has ended");
  };
  stopIfCancelled();
  return TASKS[name](input as never, { expect, stopIfCancelled });
}

export default async function performBatch(calls: TaskCall[]): Promise<TaskResult[]> {
  const results: TaskResult[] = [];
  for (const call of calls) {
    try {
      results.push({ output: await perform(call, () => {}) });
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      results.push({ code, message, isFileError: error instanceof FileError });
    }
  }
  return results;
}
