import { EventEmitter } from "node:events";
import type { Socket } from "node:net";
import { newToken, sha256 } from "../base/ids.ts";
import type { BackgroundProcess } from "../jails/background-process.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { ProgramStreams } from "./program-streams.ts";

export const TERMINAL_LOST = "its terminal was closed";

/** One start of a wrapped program, from the operator's request until its end is recorded. */
export class Run extends EventEmitter<{ connection: [Socket] }> {
  readonly session: string;
  readonly plan: string;
  /** What the program has in place of each key. It works only at its own jail's listener, and is never stored. */
  readonly token = newToken();
  /** From the program's start until the run is finished. */
  process: BackgroundProcess | undefined;
  /** Undefined until the program is started. */
  streams: ProgramStreams | undefined;
  /** Whether the terminal that started it has yet to attach. */
  awaitsStarter: boolean;
  /** Why it was asked to stop, if it was. */
  stopReason: string | undefined;
  readonly #stopping = new AbortController();
  readonly #exit = new AbortController();
  readonly #finishing = Promise.withResolvers<void>();

  constructor({ id, session }: Plan, detached: boolean) {
    super();
    this.session = session;
    this.plan = id;
    this.awaitsStarter = !detached;
  }

  /** Aborts when it is asked to stop. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Aborts when the program has ended, or could not be started. */
  get exited(): AbortSignal {
    return this.#exit.signal;
  }

  /** Resolves when its work is staged and its end is recorded. */
  get finished(): Promise<void> {
    return this.#finishing.promise;
  }

  /** Hashes are compared, so that the time of the comparison reveals nothing about the token. */
  hasToken(token: string | undefined): boolean {
    return token !== undefined && !this.exited.aborted && sha256(token) === sha256(this.token);
  }

  /** The reason completes "It was stopped: …". */
  stop(reason: string): Promise<void> {
    if (this.stopReason === undefined) {
      this.stopReason = reason;
      this.#stopping.abort(`The start was stopped: ${reason}.`);
      void this.process?.stop(reason);
    }
    return this.finished;
  }

  noteExit(): void {
    this.#exit.abort();
  }

  /** A finished run is kept for its output. Its process would keep the jail, and the whole stage, in memory. */
  noteFinish(): void {
    this.process = undefined;
    this.streams?.end();
    this.#finishing.resolve();
  }
}
