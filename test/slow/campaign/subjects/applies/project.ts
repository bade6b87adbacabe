// A small project with ignored files and texts of several lines, and an exact model of what is on its disk.
import { isDeepStrictEqual } from "node:util";
import { writeFiles } from "../../../../support/system.ts";
import { GIT_FOLDERS, readRepository } from "../../driver/repository.ts";
import { foldersOf, readTree } from "../../driver/trees.ts";

export const fileOf = (text) => `f 644 ${text}`;
/** A text whose two ends lie far enough apart to be merged. */
export const textOf = (first, last) => `${[first, "two", "three", "four", last].join("\n")}\n`;

export class Project {
  /** What the workspace must hold. */
  disk;
  #world;
  #hasRepository = false;

  constructor(turn) {
    this.#world = turn.world;
    this.workspace = turn.newWorkspace();
    const text = textOf("old", "old");
    this.save({
      ".gitignore": "built\n.env\n",
      notes: text,
      list: text,
      "src/kept": "old",
      "src/gone": "gone",
    });
  }

  /** A change by the person. */
  save(files) {
    writeFiles(this.workspace, files);
    this.disk = this.#read();
  }

  watchRepository() {
    this.#hasRepository = true;
    this.disk = this.#read();
  }

  /** Tells the killer that an apply or an undo begins, and each of the `trees` in which it may end. */
  announce(trees) {
    this.#world.moments.emit("transfer", {
      workspace: this.workspace,
      folders: [...trees.flatMap(foldersOf), ...GIT_FOLDERS],
      isHalfDone: () => {
        const found = this.#read();
        return !trees.some((tree) => isDeepStrictEqual(found, tree));
      },
    });
  }

  /** Repeats an apply or an undo of the plan until it is done, and looks at the workspace after each try. */
  async transfer(plan, what, to, request) {
    const before = await plan.standingApplies();
    for (let isDone = false; !isDone; ) {
      this.announce([this.disk, to]);
      isDone = (await request()).isDone || (await plan.standingApplies()) !== before;
      plan.heard(await plan.call("plan.get"));
      if (isDone) this.disk = to;
      this.look(plan, `${what}, ${isDone ? "done" : "not done"}`);
    }
  }

  look(plan, what) {
    const look = {
      plan: plan.id,
      what: `the project after ${what}`,
      expected: this.disk,
      found: this.#read(),
    };
    this.#world.record.looks.push(look);
  }

  #read() {
    return { ...readTree(this.workspace), ...(this.#hasRepository && readRepository(this.workspace)) };
  }
}
