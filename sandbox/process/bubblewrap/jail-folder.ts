import { lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { removeFolder } from "../../files/disk/disk.ts";
import type { JailContents } from "../contents/contents.ts";

/** The folder in which a jail's files last from one of its starts to the next. */
export class JailFolder {
  readonly path: string;
  /** What the jail shows as /tmp. */
  readonly tmp: string;
  /** Holds each HOME. */
  readonly homes: string;
  /** Where the holder builds the programs' root. On the machine it stays empty. */
  readonly root: string;
  /** Where the holder keeps the machine's /proc. On the machine it stays empty. */
  readonly proc: string;

  constructor(path: string) {
    this.path = path;
    this.tmp = join(path, "tmp");
    this.homes = join(path, "homes");
    this.root = join(path, "root");
    this.proc = join(path, "proc");
    for (const folder of [this.tmp, this.root, this.proc]) mkdirSync(folder, { recursive: true });
  }

  /** The folder of the HOME with this name. It is filled only when it is new: after that, programs own it. */
  home(name: string, { home_files, home_links }: JailContents): string {
    const home = join(this.homes, name);
    if (lstatSync(home, { throwIfNoEntry: false })) return home;
    const unfinished = `${home}.new`;
    rmSync(unfinished, { recursive: true, force: true });
    mkdirSync(unfinished, { recursive: true });
    const placeFor = (path: string): string => {
      mkdirSync(dirname(join(unfinished, path)), { recursive: true });
      return join(unfinished, path);
    };
    for (const [path, text] of Object.entries(home_files)) writeFileSync(placeFor(path), text);
    for (const [path, target] of Object.entries(home_links)) symlinkSync(target, placeFor(path));
    renameSync(unfinished, home);
    return home;
  }

  /** Removes what earlier programs left at these paths of /tmp, since bubblewrap would follow a link. Nothing may be running. */
  async clearInTmp(paths: string[]): Promise<void> {
    await Promise.all(paths.map((path) => removeFolder(join(this.tmp, basename(path)))));
  }
}
