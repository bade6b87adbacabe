import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../../base/shell-word.ts";
import type { Overlay } from "../../contract/mount.ts";
import { removeFolder } from "../../files/disk/disk.ts";
import type { Holder } from "./holder.ts";

/**
 * The workspace is named by a descriptor, since a comma or a colon in its path would end the option. `volatile`
 * keeps the overlay from ever syncing the disk: the upper folder is only a cache of the stage.
 */
const OPTIONS = "lowerdir=/proc/self/fd/7,upperdir=upper,workdir=work,userxattr,volatile";

/** Mounts an overlay in a jail's holder. `beforeUnmount` must end whatever still has it mounted. */
export async function mountOverlay(
  holder: Holder,
  { workspace, folder }: { workspace: string; folder: string },
  beforeUnmount: () => void,
): Promise<Overlay> {
  const merged = join(folder, "merged");
  // The kernel refuses a work folder that a volatile overlay has used.
  await removeFolder(join(folder, "work"));
  for (const name of ["upper", "work", "merged"]) mkdirSync(join(folder, name), { recursive: true });
  const mount = `mount -n -t overlay -o ${OPTIONS} overlay merged 7<${shellWord(workspace)}`;
  // The kernel makes folders in `work` with no permissions at all, so that not even their owner could remove them.
  await holder.run(`(cd ${shellWord(folder)} && ${mount} && chmod -R u+rwx work)`);
  let wasUnmounted = false;
  return {
    folder: merged,
    get path() {
      return holder.pathOf(merged);
    },
    get isMounted() {
      return holder.isRunning && !wasUnmounted;
    },
    // A remount changes no option here. It makes the kernel forget the names that it has looked up.
    refresh: () => holder.run(`mount -n -c -o remount overlay ${shellWord(merged)}`),
    async unmount() {
      wasUnmounted = true;
      beforeUnmount();
      // If this fails, the jail has ended and taken the mount with it.
      await holder.run(`umount -n -l ${shellWord(merged)}`).catch(() => {});
    },
  };
}
