// Asks the daemon for one file's lines: those that the diff has left out, or all that lie around its changes.
import { client } from "../live.ts";
import type { FileEntry, Source } from "./entries.ts";
import { type FilePatch, patchesByPath } from "./patch.ts";

export interface LoadedFile {
  patch: FilePatch | undefined;
  isTooLarge: boolean;
  /** The plan has changed since the diff was made, so this may not be the version that it lists. */
  isNewer: boolean;
}

const textOf = (base64: string): string =>
  new TextDecoder().decode(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)));

export async function loadFile(
  { subject, digest }: Source,
  { path, renamed_from }: FileEntry,
  context?: number,
): Promise<LoadedFile> {
  const paths = renamed_from ? [path, renamed_from] : [path];
  const diff = await client.call("plan.diff", { ...subject, paths, fold: true, context });
  const isTooLarge = diff.files.some((file) => file.path === path && file.too_large);
  const patch = isTooLarge ? undefined : patchesByPath(diff.patch).get(path);
  if (patch || isTooLarge || !diff.truncated) return { patch, isTooLarge, isNewer: diff.digest !== digest };
  // Its lines alone are more than a diff holds. A page of the patch for git always holds its first file whole.
  const page = await client.call("plan.patch", { ...subject, paths });
  return {
    patch: patchesByPath(textOf(page.patch_base64)).get(path),
    isTooLarge,
    isNewer: page.digest !== digest,
  };
}
