// Turns a jail's contents into bubblewrap's arguments for a root folder.
import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import { JAIL_HOME, type JailContents, type ShownPath } from "../contents/contents.ts";
import { routeTo } from "../contents/machine-files.ts";

export interface RootLayout extends Pick<JailContents, "paths" | "links"> {
  /** The Toolward home, which is covered wherever a shown folder holds it. */
  secret: string;
  /** A workspace with hidden files. It is covered likewise, and nothing in it is shown. */
  hidden?: string | undefined;
  /** The machine's folders that become /tmp and HOME. */
  tmp: string;
  home: string;
  /** Folders that exist with nothing in them, such as the one on which the workspace is mounted. */
  empty_paths: string[];
}

/**
 * The paths directly in /tmp at or below which something is shown. Each becomes a mount of its own, so that no
 * program can put a link on the way to a path at which bubblewrap mounts.
 */
export function fixedPathsInTmp({ paths, links, empty_paths }: RootLayout): string[] {
  const all = [...paths.map(({ at }) => at), ...Object.keys(links), ...empty_paths];
  return [...new Set(all.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))];
}

/** Fills the folder `root`, but for /dev and /proc. The caller then makes it read-only. */
export function layoutArgs(layout: RootLayout, root: string): string[] {
  const { links, secret, hidden, tmp, home, empty_paths } = layout;
  const isHidden = (real: string): boolean => !!hidden && isWithin(hidden, real) && !isWithin(secret, real);
  const paths = withMountPoints(layout.paths).filter(
    ({ at, source = at }) => !source || !isHidden(realpathSync(source)),
  );
  // A home that lies in the workspace is covered with it.
  const secrets = !hidden ? [secret] : isWithin(hidden, secret) ? [hidden] : [secret, hidden];
  const inRoot = (path: string): string => join(root, path);
  const covered = [
    ...fixedPathsInTmp(layout).filter((path) => path !== JAIL_HOME && !paths.some(({ at }) => at === path)),
    ...paths.flatMap(({ at, source = at }) =>
      source === null ? at : secrets.flatMap((it) => placeOf(it, realpathSync(source), at)),
    ),
  ];
  const mounts = [
    ...covered.map((at) => ({ at, args: ["--tmpfs", inRoot(at)] })),
    ...Object.entries(links)
      .filter(([at]) => !isInMountedPath(paths, at))
      .map(([at, target]) => ({ at, args: ["--symlink", target, inRoot(at)] })),
    ...empty_paths.map((at) => ({ at, args: ["--dir", inRoot(at)] })),
    ...paths.flatMap(({ at, source = at, writable }) =>
      source === null ? [] : { at, args: [writable ? "--bind" : "--ro-bind", source, inRoot(at)] },
    ),
  ];
  return [
    ...["--dir", inRoot("/proc"), "--bind", tmp, inRoot("/tmp"), "--bind", home, inRoot(JAIL_HOME)],
    // A folder is mounted before what lies in it.
    ...mounts.sort((a, b) => a.at.length - b.at.length).flatMap(({ args }) => args),
    ...covered.flatMap((at) => ["--remount-ro", inRoot(at)]),
  ];
}

/**
 * In a shown folder of the machine's, as /etc may be, only what exists can be mounted on, and no link. So a path
 * there moves to where its links lead, and is left out if they lead nowhere.
 */
function withMountPoints(paths: ShownPath[]): ShownPath[] {
  return paths.flatMap((path) => {
    const { at, source = at } = path;
    if (!isInMountedPath(paths, dirname(at))) return path;
    const real = routeTo(at)?.real;
    return real ? { ...path, at: real, source } : [];
  });
}

/** For a path that must not be left out in silence. */
export function assertMountable({ paths }: RootLayout, at: string): void {
  if (isInMountedPath(paths, dirname(at)) && !routeTo(at))
    throw new Error(
      `${at} cannot be put in the jail, which shows the machine's own folder there. Name less in jail.read_paths.`,
    );
}

/** No link can be made there. A folder of the machine's has its own links already. */
function isInMountedPath(paths: RootLayout["paths"], path: string): boolean {
  const around = paths.filter(({ at }) => isWithin(at, path)).sort((a, b) => a.at.length - b.at.length);
  return around.length > 0 && around.at(-1)?.source !== null;
}

/** Where a jail would show the folder `secret`, given that it shows `source` `at` a path. Empty if it would not. */
export function placeOf(secret: string, source: string, at: string): string[] {
  return isWithin(source, secret) ? [join(at, secret.slice(source.length))] : [];
}
