// Looks at the machine's files. What is missing or unreadable is no error here: a jail simply goes without it.

import { closeSync, openSync, readdirSync, readlinkSync, readSync, type Stats, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { pacer } from "../../base/pacer.ts";
import { dependOn, lookAtEntry } from "./search-cache.ts";

/** A long search awaits this between its steps, so that the daemon keeps answering. */
export type Pace = ReturnType<typeof pacer>;

/** Undefined if the path is missing, or cannot be looked at. A last link is not followed. */
export const statOf = (path: string): Stats | undefined => lookAtEntry(path);

/** Empty if the folder cannot be read. */
export function namesIn(folder: string): string[] {
  // With the slash, a link to a folder is followed.
  dependOn(`${folder}/`);
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

export const holdsAny = (folder: string, names: string[]): boolean =>
  names.some((name) => statOf(join(folder, name)));

/** The start of a file's text. Empty for anything but a regular file, since reading a pipe or a device may never end. */
export function headOf(file: string, max_bytes: number): string {
  dependOn(file);
  try {
    const stat = statSync(file);
    if (!stat.isFile()) return "";
    using opened = new DisposableStack();
    const head = Buffer.alloc(Math.min(stat.size, max_bytes));
    return head.toString("utf8", 0, readSync(opened.adopt(openSync(file, "r"), closeSync), head));
  } catch {
    return "";
  }
}

function targetOf(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}

export const isProgram = (stat: Stats | undefined): boolean => Boolean(stat?.isFile() && stat.mode & 0o111);

export interface Route {
  /** The real path at which the route ends. */
  real: string;
  /** The symbolic links on the way, each with its target. */
  links: [string, string][];
}

/** Resolves a path as the kernel would. Undefined if it leads nowhere, or passes a path that `isBarred`. */
export function routeTo(path: string, isBarred = (_: string) => false): Route | undefined {
  const links: Route["links"] = [];
  const names = path.split("/");
  let real = "/";
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    if (next === real) continue;
    const stat = isBarred(next) ? undefined : statOf(next);
    if (!stat || links.length > SANDBOX_LIMITS.symlink_hops) return undefined;
    if (stat.isSymbolicLink()) {
      const target = targetOf(next);
      if (target === undefined) return undefined;
      links.push([next, target]);
      names.unshift(...target.split("/"));
      if (isAbsolute(target)) real = "/";
    } else real = next;
  }
  return { real, links };
}

export const realPathOf = (path: string): string => routeTo(path)?.real ?? path;
