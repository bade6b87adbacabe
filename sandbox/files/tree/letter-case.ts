// File systems that ignore case, such as macOS's, find a file under any spelling of its name.
import { lstatSync, readdirSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { childOf, nameOf, onDisk, parentOf, shown, type TreePath } from "./paths.ts";

const CACHED_FOLDERS = 64;
const LETTER = /[a-z]/i;

/** Gives one key for all the names that such a file system treats as the same. */
export const foldCase = (name: string): string => shown(name).normalize().toLowerCase();

const swapCase = (name: string): string =>
  name.replace(/[a-z]/gi, (letter) => (letter < "a" ? letter.toLowerCase() : letter.toUpperCase()));

/** How the names under one root are spelt on disk. */
export class Spellings {
  readonly #root: string;
  readonly #folders = new LRUCache<TreePath, { stamp: string; names: Set<string> }>({ max: CACHED_FOLDERS });
  /** Undefined until a name that contains a letter has been tested. */
  #ignoresCase: boolean | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  get ignoresCase(): boolean {
    if (this.#ignoresCase === undefined) {
      const name = this.#read("").find((it) => LETTER.test(it));
      if (name !== undefined) this.#learnFrom(name);
    }
    return this.#ignoresCase ?? false;
  }

  /** Whether the last name in an existing path is spelt exactly as it is on disk. */
  isExact(path: TreePath): boolean {
    if (this.#ignoresCase === undefined && LETTER.test(nameOf(path))) this.#learnFrom(path);
    if (!this.#ignoresCase || path === "") return true;
    const folder = parentOf(path);
    const { ino, mtimeMs, ctimeMs } = lstatSync(onDisk(this.#root, folder));
    const stamp = `${ino} ${mtimeMs} ${ctimeMs}`;
    const cached = this.#folders.get(folder);
    if (cached?.stamp === stamp && cached.names.has(nameOf(path))) return true;
    const names = new Set(this.#read(folder));
    this.#folders.set(folder, { stamp, names });
    return names.has(nameOf(path));
  }

  #learnFrom(existing: TreePath): void {
    const [folder, name] = [parentOf(existing), nameOf(existing)];
    const other = swapCase(name);
    const isFound = lstatSync(onDisk(this.#root, childOf(folder, other)), { throwIfNoEntry: false });
    // Where case matters, both spellings are found only if the folder lists both.
    this.#ignoresCase =
      !!isFound && this.#read(folder).filter((it) => it === name || it === other).length < 2;
  }

  #read(folder: TreePath): string[] {
    return readdirSync(onDisk(this.#root, folder), "latin1");
  }
}
