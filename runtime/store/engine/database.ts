import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { packagePath } from "../../../sandbox/base/package-path.ts";

export type Db = Database.Database;

const MIGRATIONS = packagePath("runtime/store/migrations");
/** "TWRD". The first migration sets it. */
const APPLICATION_ID = 0x54575244;
/** Failures of a read-only connection that an exclusive one does not have. */
const NEEDS_EXCLUSIVE = [
  // A full disk has no room for the index file that connections share.
  "SQLITE_IOERR_SHMSIZE",
  // A crash in a database's first opening, before it has a write-ahead log, leaves a journal to roll back.
  "SQLITE_READONLY_ROLLBACK",
];
const migrationFiles = (): string[] => readdirSync(MIGRATIONS).sort();

/**
 * Opens the database for writing, and migrates it. Call `olderFormatOf` first: a writer would change a newer
 * database merely by closing it, if a crash has left its write-ahead log.
 */
export function openDatabase(file: string): Db {
  // Waiting for another program's lock blocks the whole daemon, so the wait is short and the work is then refused.
  return setUp(new Database(file, { timeout: 250 }), (db) => {
    const version = checkedVersion(db);
    db.pragma("journal_mode = WAL");
    db.pragma("synchronous = FULL");
    // On macOS a plain fsync stops at the drive's cache.
    db.pragma("fullfsync = ON");
    // A small cache, because SQLite walks all of it after a commit that splits a page. The system caches the file anyway.
    db.pragma("cache_size = -2000");
    if (version < migrationFiles().length) migrate(db, version);
  });
}

/** In one transaction, so that an upgrade that is cut off leaves a format that a release can open. */
function migrate(db: Db, version: number): void {
  const files = migrationFiles();
  db.transaction(() => {
    for (const name of files.slice(version)) db.exec(readFileSync(join(MIGRATIONS, name), "utf8"));
    db.pragma(`user_version = ${files.length}`);
  })();
}

/** For looking at the records whether or not a daemon is running. */
export function openForReading(file: string): Db {
  if (!existsSync(file)) throw new Error(`There is no database at ${file}: no daemon has run in this home.`);
  try {
    return setUp(new Database(file, { readonly: true }), checkedVersion);
  } catch (error) {
    if (!NEEDS_EXCLUSIVE.includes(codeOf((error as Error).cause))) throw error;
    return setUp(new Database(file), (db) => {
      db.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON");
      checkedVersion(db);
    });
  }
}

/** The database's format, if it has records that a start would migrate. Throws if it is too new. */
export function olderFormatOf(file: string): number | undefined {
  if (!existsSync(file)) return undefined;
  const db = openForReading(file);
  const version = versionOf(db);
  db.close();
  return version > 0 && version < migrationFiles().length ? version : undefined;
}

function setUp(db: Db, steps: (db: Db) => unknown): Db {
  try {
    steps(db);
    return db;
  } catch (cause) {
    db.close();
    if (!(cause instanceof Database.SqliteError)) throw cause;
    const hint = /^SQLITE_(FULL|IOERR)/.test(cause.code) ? " Its disk may be full or failing." : "";
    throw new Error(`${db.name} could not be opened (${cause.message}).${hint}`, { cause });
  }
}

const versionOf = (db: Db): number => db.pragma("user_version", { simple: true }) as number;

function checkedVersion(db: Db): number {
  const version = versionOf(db);
  const known = migrationFiles().length;
  if (version > 0 && db.pragma("application_id", { simple: true }) !== APPLICATION_ID)
    throw new Error(`${db.name} is not the database of a released Toolward. Move its home aside.`);
  if (version <= known) return version;
  throw new Error(
    `${db.name} has format ${version}, and this Toolward knows up to ${known}. Upgrade Toolward.`,
  );
}

/**
 * A COMMIT that fails at its fsync has left a whole transaction in the write-ahead log, and the start after
 * a crash would find it there, though its callers were refused. This writes one that changes nothing over it.
 */
export function overwriteFailedCommit(db: Db, error: unknown): void {
  if (!/^SQLITE_IOERR_(FSYNC|SHM)/.test(codeOf(error))) return;
  try {
    db.pragma(`user_version = ${versionOf(db)}`);
  } catch {
    // Its own fsync is likely to fail too, but by then it has been written.
  }
}

/**
 * Takes the right to be the one writer, or returns undefined if another process has it. The lock is
 * the operating system's, so it ends with its process however that ends.
 */
export function takeWriterLock(file: string): { release(): void } | undefined {
  const db = new Database(file, { timeout: 0 });
  try {
    db.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (error instanceof Database.SqliteError && error.code === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

export const isStorageError = (error: unknown): boolean => error instanceof Database.SqliteError;

const codeOf = (error: unknown): string => (error instanceof Database.SqliteError ? error.code : "");
