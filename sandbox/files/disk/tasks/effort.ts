/** A whole path on disk, with one character for each of its bytes. Unlike a Buffer, it is cheap to send to a thread. */
export type DiskPath = string;

export const bytesOf = (path: DiskPath): Buffer => Buffer.from(path, "latin1");
export const diskPathOf = (path: Buffer | string): DiskPath =>
  (typeof path === "string" ? Buffer.from(path) : path).toString("latin1");

/** How a task tells whoever runs it what it costs. Both calls may throw, which ends the task. */
export interface Effort {
  /**
   * Call it before work on this many bytes. If that is too much for the daemon's thread, the task is started
   * again in another, so up to here it must be safe to repeat.
   */
  expect(bytes: number): void;
  /** Call it now and then in long work. */
  stopIfCancelled(): void;
}

/** A system call on a file takes about as long as copying this many bytes. */
export const CALL_BYTES = 4096;
/** Freeing a file's blocks takes far less time than copying them. */
export const FREEING_SHARE = 1 / 16;
