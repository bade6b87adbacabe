// What `toolward mcp` keeps in the home about its sessions, so that a client that restarts can go on in its own.

import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { sha256 } from "../../../runtime/base/ids.ts";
import { parseIfJson } from "../../../runtime/base/json.ts";
import { takeWriterLock } from "../../../runtime/store/engine/database.ts";
import { withWriterLock } from "../../../runtime/store/engine/wait-for-lock.ts";
import { Home, writeAtomically } from "../../home.ts";

const recordSchema = z.object({
  session: z.string(),
  token: z.string(),
  /** The client's name and the command's options, but for the cap. Only the same ones go on in the session. */
  settings: z.string(),
  /** As the command last gave it. The operator may have changed the session's own since. */
  max_cost: z.number().nullable(),
  client_pid: z.number(),
  /** The sessions that were left when this one was made, and that it was to stand in for. */
  replaces: z.array(z.string()),
});

export type SessionRecord = z.infer<typeof recordSchema>;

/** The records of one workspace. A process holds a lock on each that it uses, which ends with it however it ends. */
export class SessionRecords implements Disposable {
  readonly #folder: string;
  readonly #locks = new Map<string, { release(): void }>();

  constructor(realWorkspace: string) {
    this.#folder = join(new Home().path, "mcp-sessions", sha256(realWorkspace).slice(0, 32));
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  /** Commands take turns, so that none mistakes a record that another is only looking at for one in use. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const stuck =
      "Another `toolward mcp` in this folder is stuck as it starts or ends. End it, and try again.";
    return withWriterLock(join(this.#folder, "turn.lock"), stuck, work);
  }

  all(): SessionRecord[] {
    return readdirSync(this.#folder)
      .filter((name) => name.endsWith(".json"))
      .flatMap(
        (name) =>
          recordSchema.safeParse(parseIfJson(readFileSync(join(this.#folder, name), "utf8"))).data ?? [],
      );
  }

  /** Takes every record that no running command has. */
  takeUnused(): SessionRecord[] {
    return this.all().filter(({ session }) => this.#lock(session));
  }

  /** Saves the record, and lets go of all others. */
  keepOnly(record: SessionRecord): void {
    writeAtomically(this.#file(record.session, "json"), JSON.stringify(record));
    for (const session of this.#locks.keys()) if (session !== record.session) this.#release(session);
    this.#lock(record.session);
  }

  remove(session: string): void {
    this.#release(session);
    for (const kind of ["json", "lock"] as const) rmSync(this.#file(session, kind), { force: true });
  }

  [Symbol.dispose](): void {
    for (const session of this.#locks.keys()) this.#release(session);
  }

  #lock(session: string): boolean {
    const lock = this.#locks.get(session) ?? takeWriterLock(this.#file(session, "lock"));
    if (lock) this.#locks.set(session, lock);
    return lock !== undefined;
  }

  #release(session: string): void {
    this.#locks.get(session)?.release();
    this.#locks.delete(session);
  }

  #file(session: string, kind: "json" | "lock"): string {
    return join(this.#folder, `${session}.${kind}`);
  }
}
