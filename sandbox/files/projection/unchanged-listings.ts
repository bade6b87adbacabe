// Most commands change few of a plan's folders, so a scan first checks all of the last one's listings in a few tasks.
import { eachPaced } from "../../base/paced.ts";
import { inBulk, runTask } from "../disk/task-runner.ts";
import type { DiskPath } from "../disk/tasks/effort.ts";
import type { EarlierListings } from "../disk/tasks/list-folder.ts";
import type { TreePath } from "../tree/paths.ts";
import type { FoundPaths, Listing } from "./found-paths.ts";

/** A few milliseconds of work, against which the way to a thread and back costs little. */
const NAMES_PER_TASK = 1000;

/** By folder, those of the `earlier` listings that are still true. */
export async function unchangedListings(
  root: DiskPath,
  earlier: FoundPaths,
  signal: AbortSignal | undefined,
): Promise<Map<TreePath, Listing>> {
  const unchanged = new Map<TreePath, Listing>();
  const groups: EarlierListings[] = [];
  let group: EarlierListings | undefined;
  await eachPaced(earlier.listings, ([folder, listing]) => {
    if (listing.fingerprint === undefined) return;
    if (!group || group.names >= NAMES_PER_TASK) {
      group = { root, folders: [], names: 0 };
      groups.push(group);
    }
    group.folders.push([folder, listing.fingerprint]);
    group.names += listing.paths.size;
    unchanged.set(folder, listing);
  });
  const check = async (listings: EarlierListings): Promise<void> => {
    const areTrue = await runTask("checkListings", listings, signal);
    for (const [index, [folder]] of listings.folders.entries()) if (!areTrue[index]) unchanged.delete(folder);
  };
  const checkAll = (): Promise<unknown> => Promise.all(groups.map(check));
  await (groups.length > 1 ? inBulk(checkAll) : checkAll());
  return unchanged;
}
