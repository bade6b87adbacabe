// A backup is a complete home. It is made from the files alone, so it needs no daemon and delays no running one.

import { constants, existsSync, realpathSync } from "node:fs";
import {
  chmod,
  copyFile,
  cp,
  glob,
  mkdir,
  mkdtemp,
  readdir,
  rename,
  rm,
  stat,
  writeFile,
} from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { eachFile, flush, unless } from "../../sandbox/files/disk/disk.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { messageOf } from "../base/errors.ts";
import { isoTime } from "../base/time.ts";
import { loadConfig } from "../config/config.ts";
import type { Head } from "../store/audit/chain.ts";
import { olderFormatOf, takeWriterLock } from "../store/engine/database.ts";
import type { Store } from "../store/store.ts";
import { BackupReader, type BlobName } from "../store/tables/backup-reader.ts";
import { backupPlace } from "./backup-place.ts";
import { BACKUP_NOTE } from "./restore.ts";

export interface Backup {
  path: string;
  at: string;
  head: Head;
  bytes: number;
}

const DATABASE = "toolward.db";
/** Ends the name of an empty file beside an upgrade's backup, until the log tells of that backup. */
const UNANNOUNCED = ".unannounced";
const TRANSFER_POLL_MS = 100;
const LONGEST_TRANSFER_WAIT_MS = 5000;

export async function backUp(home: string, asked: string): Promise<Backup> {
  const workspaces = workspacesOf(home);
  const path = backupPlace(asked, realpathSync(home), workspaces);
  if (olderFormatOf(join(home, DATABASE)) === undefined) return writeBackup(home, path, copyRecords);
  const lock = takeWriterLock(join(home, "daemon.lock"));
  if (!lock) throw new Error("An older Toolward is running in this home. Stop it first, with: toolward stop");
  return writeBackup(home, path, copyStoppedHome).finally(lock.release);
}

/**
 * For a daemon that has locked its home and is about to migrate it. The backup is inside the home, where no agent can
 * read it. An earlier one of the same format goes first: the home still has that format, and a start that fails
 * again and again must not fill the disk.
 */
export async function backUpBeforeMigration(home: string, format: number): Promise<Backup> {
  const path = join(home, "backups", `format-${format}`);
  for await (const earlier of glob(`format-${format}{,.partial-*}`, { cwd: dirname(path) }))
    await rm(join(dirname(path), earlier), { recursive: true });
  const backup = await writeBackup(home, path, copyStoppedHome).catch((error) => {
    throw new Error(
      `${error.message}. So the home was not upgraded. Mend the cause, or go without a backup: set backup_before_upgrade: false in config.yaml.`,
    );
  });
  await writeFile(`${path}${UNANNOUNCED}`, "");
  return backup;
}

/** Records where an upgrade has put its backup. The start that made it may have failed, so each start looks. */
export async function announceUpgrade(home: string, store: Store): Promise<void> {
  for await (const mark of glob(`backups/*${UNANNOUNCED}`, { cwd: home })) {
    const backup = join(home, mark.slice(0, -UNANNOUNCED.length));
    if (existsSync(backup))
      await store.commit((tx) => tx.audit.append("daemon.upgraded", {}, { context: { backup } }));
    await rm(join(home, mark));
  }
}

/** The folder gets its name only once all of it is on disk. */
async function writeBackup(home: string, path: string, copy: typeof copyRecords): Promise<Backup> {
  let partial: string | undefined;
  try {
    await mkdir(dirname(path), { recursive: true });
    partial = await mkdtemp(`${path}.partial-`);
    const note = await copy(home, partial);
    await copySettings(realpathSync(home), partial);
    await writeFile(join(partial, BACKUP_NOTE), `${JSON.stringify(note)}\n`);
    const bytes = await seal(partial);
    await rename(partial, path);
    await flush(dirname(path));
    return { path, ...note, bytes };
  } catch (error) {
    if (partial) await rm(partial, { recursive: true, force: true });
    throw new Error(`No backup was made: ${messageOf(error)}`);
  }
}

function workspacesOf(home: string): string[] {
  using snapshot = new BackupReader(join(home, DATABASE));
  return snapshot.workspaces;
}

/**
 * The database, and the file contents that it names. A plan that ends meanwhile takes its contents with it:
 * then a later snapshot is taken, for which only what is new has to be copied.
 */
async function copyRecords(home: string, target: string): Promise<{ at: string; head: Head }> {
  const copied = new Set<string>();
  const deadline_ms = Date.now() + LONGEST_TRANSFER_WAIT_MS;
  for (let missed: string | undefined; ; ) {
    using snapshot = new BackupReader(join(home, DATABASE));
    const at = isoTime(Date.now());
    // A daemon started on this snapshot would take that apply back, though it has finished since.
    if (snapshot.isMidTransfer && Date.now() < deadline_ms) {
      await sleep(TRANSFER_POLL_MS);
      continue;
    }
    try {
      for (const { record, names } of snapshot.blobs(copied)) {
        await eachFile(names, (name) => copyBlob(home, target, name));
        copied.add(record);
      }
    } catch (error) {
      // A file that is missing for two snapshots in a row is really gone.
      if (!isMissing(error) || missed === messageOf(error)) throw error;
      missed = messageOf(error);
      continue;
    }
    await snapshot.writeTo(join(target, DATABASE));
    return { at, head: snapshot.head };
  }
}

/** Older formats name their file contents in other ways, so all that are there are copied. */
async function copyStoppedHome(home: string, target: string): Promise<{ at: string; head: Head }> {
  using snapshot = new BackupReader(join(home, DATABASE));
  for await (const folder of glob(["undo", "stages/*/blobs"], { cwd: home }))
    await cp(join(home, folder), join(target, folder), { recursive: true, mode: constants.COPYFILE_FICLONE });
  await snapshot.writeTo(join(target, DATABASE));
  return { at: isoTime(Date.now()), head: snapshot.head };
}

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

const placeOf = (home: string, { kind, plan, hash }: BlobName): string =>
  join(home, kind, plan, kind === "stages" ? "blobs" : "", hash);

async function copyBlob(home: string, target: string, name: BlobName): Promise<void> {
  const to = placeOf(target, name);
  if (existsSync(to)) return;
  await mkdir(dirname(to), { recursive: true });
  const copyFrom = (kind: BlobName["kind"]) =>
    copyFile(placeOf(home, { ...name, kind }), to, constants.COPYFILE_FICLONE);
  // An apply moves contents from the stage to the undo.
  await copyFrom("stages").catch((error) => (isMissing(error) ? copyFrom("undo") : Promise.reject(error)));
}

async function copySettings(home: string, target: string): Promise<void> {
  const options = { recursive: true, dereference: true, filter: hasContents };
  for (const name of ["config.yaml", "operator.token", ...toolFoldersIn(home)])
    if (existsSync(join(home, name))) await cp(join(home, name), join(target, name), options);
}

/** False for a socket, a pipe and a link that leads nowhere, such as an editor's lock. */
async function hasContents(path: string): Promise<boolean> {
  const found = await stat(path).catch(unless("ENOENT", "ENOTDIR", "ELOOP"));
  return Boolean(found && (found.isFile() || found.isDirectory()));
}

/** A daemon does not start without the tools folders that its config names. */
function toolFoldersIn(home: string): string[] {
  try {
    const folders = loadConfig(join(home, "config.yaml")).tools ?? [];
    return folders.filter((it) => it !== home && isWithin(home, it)).map((it) => relative(home, it));
  } catch {
    // A fault in the config is no reason to go without a backup.
    return [];
  }
}

/** Makes all of it private and durable. Returns its size. */
async function seal(folder: string): Promise<number> {
  let bytes = 0;
  await eachFile(["", ...(await readdir(folder, { recursive: true }))], async (name) => {
    const path = join(folder, name);
    const found = await stat(path);
    await chmod(path, found.mode & 0o700);
    await flush(path);
    if (found.isFile()) bytes += found.size;
  });
  return bytes;
}
