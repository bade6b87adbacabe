// A simulated person who edits a workspace while an agent works in it. Every edit adds a unique word, by
// which the checker traces it. Edits are synchronous, so the driver never sees half of one.
import {
  closeSync,
  constants,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { childOf, foldersOf, isFolder, isTemporary, isWithin, NAMES, readTree } from "./trees.ts";

/** The errors of an edit whose file was removed or replaced by a concurrent apply or undo. */
const OVERTAKEN = ["ENOENT", "ENOTDIR", "EISDIR", "EEXIST"];

export const wordsIn = (text = "") => text.match(/person-\d+/g) ?? [];

export const ownPathsOf = (tree) => Object.keys(tree).filter((path) => !isTemporary(path));

export class Person {
  #workspace;
  /** A folder outside the workspace, for an editor's temporary files and for deleted ones. */
  #aside;
  #words = 0;

  constructor(workspace) {
    this.#workspace = workspace;
    this.#aside = `${workspace}-aside`;
    mkdirSync(this.#aside);
  }

  /** Adds files between two plans, so that the workspace does not run out of them. */
  addFiles(random) {
    for (
      let tree = readTree(this.#workspace);
      ownPathsOf(tree).length < 20;
      tree = readTree(this.#workspace)
    ) {
      const path = childOf(random.pick(foldersOf(tree)), random.pick(NAMES));
      if (tree[path]) continue;
      if (foldersOf(tree).length < 7) mkdirSync(this.#file(path));
      else this.#create(path);
    }
  }

  /**
   * Makes one change at or around the path `near`, chosen from `tree`. Returns its
   * `kind`, its `path`, where a move went `to`, and the words that it `wrote` and
   * `removed`. Returns nothing if an apply or undo came first.
   */
  act(random, tree, near, isRacing) {
    try {
      return { wrote: [], removed: [], ...this.#choose(random, tree, near, isRacing)() };
    } catch (error) {
      if (!isRacing || !OVERTAKEN.includes(error.code)) throw error;
    }
  }

  #choose(random, tree, near, isRacing) {
    const paths = ownPathsOf(tree);
    // Node's rename replaces its target, so a move during an apply goes to a name that no plan uses.
    const freePathIn = (folder) => {
      const path = childOf(folder, random.pick(NAMES));
      return isRacing || tree[path] ? childOf(folder, `moved${this.#words++}`) : path;
    };
    const moveAway = (path) => () =>
      this.#move(path, freePathIn(random.pick(foldersOf(tree).filter((it) => !isWithin(path, it)))));
    const other = random.pick(paths.filter((it) => !isWithin(it, near) && !isWithin(near, it)));
    const parent = dirname(near) === "." ? "" : dirname(near);

    if (!tree[near]) {
      if (parent !== "" && !isFolder(tree[parent])) return () => this.#create(freePathIn(""));
      return other && !isRacing && random.chance(0.5)
        ? () => this.#move(other, near)
        : () => this.#create(near);
    }
    const onAnything = [
      [2, () => this.#delete(near)],
      [2, moveAway(near)],
      [parent === "" ? 0 : 1, moveAway(parent)],
      [
        other && !isRacing ? 2 : 0,
        () => ({ ...this.#delete(near), ...this.#move(other, near), kind: "swap" }),
      ],
    ];
    if (isFolder(tree[near])) {
      const inside = random.pick(paths.filter((it) => it !== near && isWithin(near, it)));
      return random.weighted([
        ...onAnything,
        [3, () => this.#create(freePathIn(near))],
        [other ? 4 : 0, () => this.#move(other, freePathIn(near))],
        [inside ? 4 : 0, () => this.#choose(random, tree, inside, isRacing)()],
      ]);
    }
    return random.weighted([
      ...onAnything,
      [4, () => this.#append(near)],
      [4, () => this.#editInPlace(near)],
      [4, () => this.#saveByRename(near)],
    ]);
  }

  #create(path) {
    const text = this.#newWord();
    writeFileSync(this.#file(path), text, { flag: "wx" });
    return { kind: "create", path, wrote: wordsIn(text) };
  }

  #append(path) {
    return this.#withOpen(path, constants.O_WRONLY | constants.O_APPEND, (descriptor) => {
      const text = this.#newWord();
      writeSync(descriptor, text);
      return { kind: "append", path, wrote: wordsIn(text) };
    });
  }

  /** Replaces the file's first word, which often leaves its size as it was. */
  #editInPlace(path) {
    return this.#withOpen(path, "r+", (descriptor) => {
      const [, first, rest] = /^([^,]*),?(.*)$/.exec(readFileSync(descriptor, "utf8"));
      const word = this.#newWord();
      ftruncateSync(descriptor, writeSync(descriptor, word + rest, 0));
      return { kind: "edit in place", path, wrote: wordsIn(word), removed: wordsIn(first) };
    });
  }

  /** The act `isToOldVersion` if an apply or undo took the file away between its opening and the write's end. */
  #withOpen(path, flags, write) {
    const descriptor = openSync(this.#file(path), flags);
    try {
      const act = write(descriptor);
      return { ...act, isToOldVersion: readlinkSync(`/proc/self/fd/${descriptor}`) !== this.#file(path) };
    } finally {
      closeSync(descriptor);
    }
  }

  #saveByRename(path) {
    const text = readFileSync(this.#file(path), "utf8") + this.#newWord();
    writeFileSync(join(this.#aside, "saved"), text);
    renameSync(join(this.#aside, "saved"), this.#file(path));
    return { kind: "save by rename", path, wrote: wordsIn(text) };
  }

  #move(path, to) {
    renameSync(this.#file(path), this.#file(to));
    return { kind: "move", path, to };
  }

  /** Deletes by moving the file away, so that the words that were removed can be read afterwards. */
  #delete(path) {
    const trash = join(this.#aside, `trash${this.#words++}`);
    mkdirSync(trash);
    renameSync(this.#file(path), join(trash, "deleted"));
    const removed = Object.values(readTree(trash)).flatMap(wordsIn);
    rmSync(trash, { recursive: true });
    return { kind: "delete", path, removed };
  }

  #newWord() {
    return `person-${this.#words++},`;
  }

  #file(path) {
    return join(this.#workspace, path);
  }
}
