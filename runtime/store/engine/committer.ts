import { setTimeout as sleep } from "node:timers/promises";
import type { Statement } from "better-sqlite3";
import { messageOf, RequestError } from "../../base/errors.ts";
import { type Db, isStorageError } from "./database.ts";

interface Queued {
  change: (tx: never) => unknown;
  resolve: (value: never) => void;
  reject: (error: unknown) => void;
  result?: unknown;
  thrown?: { error: unknown };
}

declare const isInCommit: unique symbol;

/** The store as a change receives it. A function that takes this type can only be called inside a commit. */
export type InCommit<Store> = Store & { readonly [isInCommit]: true };

const RETRY_MS = 250;
/** A batch of this many changes is committed in halves, unless the disk is so slow that a second commit costs more than it gains. */
const HALVE_FROM_CHANGES = 48;
const QUICK_COMMIT_MS = 2;

/**
 * Runs all the changes of one event-loop turn in one transaction, so that they share one fsync.
 * A large batch takes two, so that hosts and clients work on one half while the daemon works on the other.
 * A transaction is synchronous: code outside a change only ever sees what is on disk.
 */
export class Committer {
  readonly db: Db;
  /** Counts the batches of changes. The halves of one have the same number. */
  batchNumber = 0;
  readonly #onError: (error: unknown) => void;
  readonly #begin: Statement;
  readonly #end: Statement;
  readonly #flushers: (() => void)[] = [];
  #queue: Queued[] = [];
  #undo: (() => void)[] = [];
  #effects: (() => void)[] = [];
  /** The changes of the transaction that is open. */
  #open: Queued[] | undefined;
  #writes = 0;
  #lastCommitMs = 0;

  constructor(db: Db, onError: (error: unknown) => void) {
    this.db = db;
    this.#onError = onError;
    this.#begin = db.prepare("BEGIN IMMEDIATE");
    this.#end = db.prepare("COMMIT");
  }

  /**
   * Resolves once the change is on disk. A change may throw before it writes, and then fails alone.
   * One that is queued from inside another joins the same transaction.
   */
  commit<Result>(change: (tx: InCommit<this>) => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      if ((this.#open ?? this.#queue).push({ change, resolve, reject }) === 1)
        setImmediate(this.#commitQueued);
    });
  }

  /** Like `commit`, but tries again while the disk is full or failing. It is for recording what has already happened. */
  async commitEventually<Result>(change: (tx: InCommit<this>) => Result): Promise<Result> {
    for (;;) {
      try {
        return await this.commit(change);
      } catch (error) {
        if (!(error instanceof RequestError && error.kind === "storage_unavailable" && this.db.open))
          throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  write(statement: Statement, ...params: unknown[]): void {
    this.#noteWrite();
    statement.run(...params);
  }

  /** A change that alters memory registers here how to undo that, in case the commit fails. */
  onRollback(undo: () => void): void {
    this.#noteWrite();
    this.#undo.push(undo);
  }

  /** Runs the effect once the commit is on disk. A change has no other way to act outside the store. */
  afterCommit(effect: () => void): void {
    this.#noteWrite();
    this.#effects.push(effect);
  }

  beforeEveryCommit(flush: () => void): void {
    this.#flushers.push(flush);
  }

  #noteWrite(): void {
    if (!this.#open) throw new Error("the store is written only inside commit()");
    this.#writes++;
  }

  readonly #commitQueued = (): void => {
    const batch = this.#queue;
    this.#queue = [];
    this.batchNumber++;
    if (batch.length >= HALVE_FROM_CHANGES && this.#lastCommitMs < QUICK_COMMIT_MS) {
      const rest = batch.splice(batch.length >> 1);
      // Set before anything else can be queued, so changes keep their order.
      setImmediate(() => this.#run(rest));
    }
    this.#run(batch);
  };

  #run(batch: Queued[]): void {
    const failure = this.#transact(batch);
    const effects = this.#effects;
    this.#undo = [];
    this.#effects = [];
    if (failure) {
      for (const { reject } of batch) reject(failure);
      return;
    }
    for (const effect of effects) {
      try {
        effect();
      } catch (error) {
        this.#onError(error);
      }
    }
    for (const { resolve, reject, result, thrown } of batch) {
      if (thrown) reject(thrown.error);
      else resolve(result as never);
    }
  }

  #transact(batch: Queued[]): RequestError | undefined {
    this.#open = batch;
    try {
      this.#begin.run();
      for (const queued of batch) this.#apply(queued);
      for (const flush of this.#flushers) flush();
      const start_ms = performance.now();
      this.#end.run();
      this.#lastCommitMs = performance.now() - start_ms;
      return undefined;
    } catch (error) {
      if (this.db.inTransaction) this.db.exec("ROLLBACK");
      for (const undo of this.#undo.reverse()) undo();
      if (this.db.open) this.#onError(error);
      const message = `Nothing was done, because it could not be recorded (${messageOf(error)}). Try again later.`;
      return new RequestError("storage_unavailable", message);
    } finally {
      this.#open = undefined;
    }
  }

  #apply(queued: Queued): void {
    const writesBefore = this.#writes;
    try {
      queued.result = queued.change(this as never);
    } catch (error) {
      if (isStorageError(error)) throw error;
      // A refusal may rest on an earlier change of this transaction, so it too waits for the commit.
      queued.thrown = { error };
      if (this.#writes === writesBefore) return;
      // It threw after writing. Half a change must not be committed, so the whole transaction fails.
      queued.reject(error);
      throw error;
    }
  }
}
