// Collects the files and folders that a jail shows. Each is mounted at its real path, and the symbolic links that
// lead to it are made again in the jail, so that every name for it works.
import { dirname } from "node:path";
import { isWithin } from "../../files/tree/paths.ts";
import type { Route } from "./machine-files.ts";

/** Each is a mount, and bubblewrap takes at most 9000 arguments. */
const MAX_SHOWN = 500;

export class ShownSet {
  readonly #isShownAlready: (path: string) => boolean;
  readonly #paths = new Set<string>();
  readonly #links = new Map<string, string>();

  /** `isShownAlready` tells what the jail shows without this set. */
  constructor(isShownAlready: (path: string) => boolean) {
    this.#isShownAlready = isShownAlready;
  }

  add({ real, links }: Route): void {
    if (this.#paths.size + this.#links.size >= MAX_SHOWN) return;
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
