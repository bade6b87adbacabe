import type { Statement } from "better-sqlite3";
import type { SeenFile } from "../../../sandbox/files/changes/seen-files.ts";
import { LIMITS } from "../../base/limits.ts";
import type { Committer } from "../engine/committer.ts";
import type { Plan } from "./plans.ts";

/** The version of each file that an agent last read. The owner is an open plan or, once that has ended, its session. */
export class SeenFileTable {
  readonly #committer: Committer;
  readonly #find: Statement<[string, string], string>;
  readonly #count: Statement<[string], number>;
  readonly #put: Statement;
  readonly #update: Statement;
  readonly #handOver: Statement;
  readonly #forgetAbsent: Statement;
  readonly #forgetPath: Statement;
  readonly #forget: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#find = db
      .prepare<[string, string], string>("SELECT seen FROM seen_files WHERE owner = ? AND path = ?")
      .pluck();
    this.#count = db.prepare<[string], number>("SELECT count(*) FROM seen_files WHERE owner = ?").pluck();
    this.#put = db.prepare("REPLACE INTO seen_files VALUES (@owner, @path, @seen)");
    this.#update = db.prepare("UPDATE seen_files SET seen = @seen WHERE owner = @owner AND path = @path");
    this.#handOver = db.prepare("UPDATE OR REPLACE seen_files SET owner = ? WHERE owner = ?");
    this.#forgetAbsent = db.prepare("DELETE FROM seen_files WHERE owner = ? AND seen = 'null'");
    this.#forgetPath = db.prepare("DELETE FROM seen_files WHERE owner = ? AND path = ?");
    this.#forget = db.prepare("DELETE FROM seen_files WHERE owner = ?");
  }

  find(owner: string, path: string): SeenFile | undefined {
    const seen = this.#find.get(owner, path);
    return seen === undefined ? undefined : (JSON.parse(seen) as SeenFile);
  }

  /** Past the limit, only the paths that the owner already has are kept up to date. */
  note(owner: string, files: Iterable<[path: string, seen: SeenFile]>): void {
    let room = LIMITS.seen_files_per_plan - (this.#count.get(owner) ?? 0);
    for (const [path, seen] of files)
      this.#committer.write(room-- > 0 ? this.#put : this.#update, {
        owner,
        path,
        seen: JSON.stringify(seen),
      });
  }

  /** A session keeps no record of a file that was missing. Unless `mayAdd`, only the paths that it has are kept up to date. */
  noteForLaterPlans(owner: string, files: [path: string, seen: SeenFile][], mayAdd: boolean): void {
    for (const [path, seen] of files) {
      if (!seen) this.#committer.write(this.#forgetPath, owner, path);
      else
        this.#committer.write(mayAdd ? this.#put : this.#update, { owner, path, seen: JSON.stringify(seen) });
    }
  }

  /** An agent remembers in its next plan what it read in this one, so the session keeps that. */
  handToSession({ id, session }: Plan): void {
    this.#committer.write(this.#handOver, session, id);
    this.#committer.write(this.#forgetAbsent, session);
  }

  forget(owner: string): void {
    this.#committer.write(this.#forget, owner);
  }
}
