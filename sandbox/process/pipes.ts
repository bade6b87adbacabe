// Real pipes for a child's streams. Node uses sockets, which a program on Linux cannot open as /dev/stdout.
// Node has no pipe(2), so these are named pipes, whose names are removed once both ends are open.
import { execFileSync } from "node:child_process";
import { closeSync, constants, mkdirSync, mkdtempSync, openSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { systemPath } from "../base/system-path.ts";

/** The descriptors of a pipe's two ends. Whoever takes the pipe closes them. */
export interface Pipe {
  read: number;
  write: number;
}

/** Pipes are made in batches, so that one run of mkfifo serves several commands. */
const PIPES_PER_BATCH = 24;

/** The folder where pipes have names for a moment. A crash can leave some there. */
export const pipesIn = (home: string): string => join(home, "pipes");

export class PipeSupply {
  readonly #folder: string;
  readonly #unused: Pipe[] = [];

  /** The Toolward home is used, because TMPDIR may be missing or read-only. */
  constructor(home: string) {
    this.#folder = pipesIn(home);
  }

  take(count: number): Pipe[] {
    if (this.#unused.length < count) this.#makeBatch();
    return this.#unused.splice(0, count);
  }

  #makeBatch(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(this.#folder, "batch-"));
    const paths = Array.from({ length: PIPES_PER_BATCH }, (_, index) => join(folder, `${index}`));
    try {
      const env = { PATH: systemPath() };
      execFileSync("mkfifo", ["-m", "600", ...paths], { env, stdio: ["ignore", "ignore", "pipe"] });
      for (const path of paths) {
        using opened = new DisposableStack();
        // Without O_NONBLOCK, opening the read end would wait for a writer.
        const read = opened.adopt(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), closeSync);
        this.#unused.push({ read, write: openSync(path, constants.O_WRONLY) });
        opened.move();
      }
    } finally {
      // Listing the folder would take a descriptor, and there may be none free.
      for (const path of paths) rmSync(path, { force: true });
      rmdirSync(folder);
    }
  }
}
