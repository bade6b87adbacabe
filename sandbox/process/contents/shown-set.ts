// Collects the files and folders that a jail shows. Each is mounted at its real path, and the symbolic links that
// lead to it are made again in the jail, so that every name for it works.

import { dirname, isAbsolute } from "node:path";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { isWithin } from "../../files/tree/paths.ts";
import { OWN_FOLDER } from "./contents.ts";
import { namesIn, type Route, routeTo } from "./machine-files.ts";

/** Every jail has its own of these. */
const OWN_TOP_FOLDERS = ["/", "/dev", "/proc", OWN_FOLDER];

/** The routes to the paths that a config names. `/` stands for what lies in it, less /tmp and a `workspace` there. */
export function namedRoutes(
  paths: string[],
  isBarred: (path: string) => boolean,
  workspace?: string,
): Route[] {
  const routesTo = (all: string[]): Route[] => all.flatMap((path) => routeTo(path, isBarred) ?? []);
  const routes = routesTo(paths.filter(isAbsolute));
  const inRoot = routes.some(({ real }) => real === "/") ? namesIn("/").map((name) => `/${name}`) : [];
  return [...routes, ...routesTo(inRoot).filter(({ real }) => real !== "/tmp" && real !== workspace)].filter(
    ({ real }) => !OWN_TOP_FOLDERS.includes(real),
  );
}

export class ShownSet {
  readonly #isShownAlready: (path: string) => boolean;
  readonly #paths = new Set<string>();
  readonly #links = new Map<string, string>();

  /** `isShownAlready` tells what the jail shows without this set. */
  constructor(isShownAlready: (path: string) => boolean) {
    this.#isShownAlready = isShownAlready;
  }

  add({ real, links }: Route): void {
    if (this.#paths.size + this.#links.size >= SANDBOX_LIMITS.shown_paths) return;
    if (!this.shows(real)) this.#paths.add(real);
    this.addLinks(links);
  }

  addLinks(links: Route["links"]): void {
    // Programs can write directly in /tmp, so a link there could not be trusted to stay.
    for (const [at, target] of links)
      if (!this.shows(at) && dirname(at) !== "/tmp") this.#links.set(at, target);
  }

  shows(real: string): boolean {
    return this.#paths.has(real) || this.#isInShownFolder(real);
  }

  /** Whether the jail has this folder, if only with some of its parts. */
  showsPartOf(real: string): boolean {
    return this.shows(real) || this.#paths.values().some((path) => isWithin(real, path));
  }

  get paths(): string[] {
    return [...this.#paths].filter((path) => !this.#isInShownFolder(path));
  }

  get links(): Record<string, string> {
    return Object.fromEntries(this.#links.entries().filter(([at]) => !this.#isInShownFolder(at)));
  }

  #isInShownFolder(path: string): boolean {
    for (let folder = path; folder !== "/"; ) {
      folder = dirname(folder);
      if (this.#paths.has(folder)) return true;
    }
    return this.#isShownAlready(path);
  }
}
