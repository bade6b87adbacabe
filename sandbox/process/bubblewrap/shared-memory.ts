import { readFileSync, statfsSync } from "node:fs";
import type { SharedMemory } from "../launcher.ts";
import type { Holder } from "./holder.ts";

/** The fifth field of a line in mountinfo is the place of the mount. */
const SHM_MOUNT = /^(?:\S+ ){4}(\S+\/root\/dev\/shm) .* - tmpfs /gm;

/** A jail's /dev/shm. It is reached by the holder's path for it, which no program can redirect. */
class JailSharedMemory implements SharedMemory {
  readonly #holder: Holder;
  #path: string | undefined;

  constructor(holder: Holder) {
    this.#holder = holder;
  }

  usedBytes(): number {
    const { blocks, bfree, bsize } = statfsSync(this.#holder.pathOf(this.#pathInHolder()));
    return (blocks - bfree) * bsize;
  }

  #pathInHolder(): string {
    if (this.#path !== undefined) return this.#path;
    const mounts = readFileSync(this.#holder.pathOf("/proc/1/mountinfo"), "utf8");
    const escaped = [...mounts.matchAll(SHM_MOUNT)].at(-1)?.[1];
    if (escaped === undefined) throw new Error("the jail has no /dev/shm");
    this.#path = escaped.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
    return this.#path;
  }
}

const byHolder = new WeakMap<Holder, SharedMemory>();

export function sharedMemoryOf(holder: Holder): SharedMemory {
  const memory = byHolder.get(holder) ?? new JailSharedMemory(holder);
  byHolder.set(holder, memory);
  return memory;
}
