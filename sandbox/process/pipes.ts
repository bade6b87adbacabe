// Real pipes for a child's streams. Node uses sockets, which a program on Linux cannot open as /dev/stdout.
// Node has no pipe(2), so these are named pipes, whose names are removed once both ends are open.
import { execFileSync } from "node:child_process";
import { closeSync, constants, mkdirSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";

/** The descriptors of a pipe's two ends. Whoever takes the pipe closes them. */
export interface Pipe {
  read: number;
  write: number;
}

/** Pipes are made in batches, so that one run of mkfifo serves several commands. */
const PIPES_PER_BATCH = 24;
const unused: Pipe[] = [];
let parentFolder = "";

/** The folder where pipes have names for a moment. A crash can leave some there. */
export const pipesIn = (home: string): string => join(home, "pipes");

/** Call this before any program starts. The home is used because TMPDIR may be missing or read-only. */
export function makePipesUnder(home: string): void {
  parentFolder = pipesIn(home);
}

export function takePipes(count: number): Pipe[] {
  if (unused.length < count) makeBatch();
  return unused.splice(0, count);
}

function makeBatch(): void {
  mkdirSync(parentFolder, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(parentFolder, "batch-"));
  try {
    const paths = Array.from({ length: PIPES_PER_BATCH }, (_, index) => join(folder, `${index}`));
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    execFileSync("mkfifo", ["-m", "600", ...paths], { env, stdio: ["ignore", "ignore", "pipe"] });
    for (const path of paths) {
      using opened = new DisposableStack();
      // Without O_NONBLOCK, opening the read end would wait for a writer.
      const read = opened.adopt(openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), closeSync);
      unused.push({ read, write: openSync(path, constants.O_WRONLY) });
      opened.move();
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
