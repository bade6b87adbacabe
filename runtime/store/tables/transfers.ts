import type { Statement } from "better-sqlite3";
import type { FileChange } from "../../../sandbox/files/changes/changes.ts";
import type { Committer } from "../engine/committer.ts";

export type TransferState = "applying" | "applied" | "undoing";

export interface TransferRow {
  plan: string;
  state: TransferState;
  applied_ms: number;
}

export class TransferTable {
  readonly #committer: Committer;
  readonly #addTransfer: Statement;
  readonly #setTransfer: Statement;
  readonly #dropTransfer: Statement;
  readonly #transfers: Statement<[], TransferRow>;
  readonly #changes: Statement<[string], string>;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#addTransfer = db.prepare("INSERT INTO transfers VALUES (?, 'applying', ?, ?)");
    this.#setTransfer = db.prepare("UPDATE transfers SET state = ? WHERE plan = ?");
    this.#dropTransfer = db.prepare("DELETE FROM transfers WHERE plan = ?");
    this.#transfers = db.prepare("SELECT plan, state, applied_ms FROM transfers");
    this.#changes = db.prepare<[string], string>("SELECT steps FROM transfers WHERE plan = ?").pluck();
  }

  beginApply(plan: string, changes: FileChange[]): void {
    this.#committer.write(this.#addTransfer, plan, Date.now(), JSON.stringify(changes));
  }

  /** Without a state, the transfer is forgotten. */
  setTransfer(plan: string, state?: TransferState): void {
    if (state) this.#committer.write(this.#setTransfer, state, plan);
    else this.#committer.write(this.#dropTransfer, plan);
  }

  transfers(): TransferRow[] {
    return this.#transfers.all();
  }

  transferChanges(plan: string): FileChange[] | undefined {
    const changes = this.#changes.get(plan);
    return changes === undefined ? undefined : (JSON.parse(changes) as FileChange[]);
  }
}
