// Lists a folder in which programs write. They may still be running, and may swap any folder for a link, so the
// folder is pinned before anything that is found in it is passed on.
import { createHash } from "node:crypto";
import { constants, lstatSync, readdirSync, readlinkSync, statSync } from "node:fs";
import type { FileStats } from "../../tree/tree.ts";
import { isReplaced, pin } from "../pinned.ts";
import { bytesOf, CALL_BYTES, type DiskPath, diskPathOf, type Effort } from "./effort.ts";

/** The attribute with which an overlay marks a folder that hides the one beneath it. */
export const OPAQUE = "user.overlay.opaque";
/** A listing has this many numbers for each name: those of `FileStats`. */
const FIELDS = 6;
const ASCII = /^[ -~]*$/;
const IF_THERE = { throwIfNoEntry: false } as const;

export interface ListingRequest {
  folder: DiskPath;
  /** By default, all that the folder holds. */
  names?: string[] | undefined;
  findsOpaque: boolean;
}

export interface EarlierListings {
  root: DiskPath;
  /** Folders below `root`, each with the fingerprint of its earlier listing. */
  folders: [folder: string, fingerprint: string][];
  /** How many names they had in all. */
  names: number;
}

/** It is packed so, because the daemon's thread would be slow to take in one object for each of many files. */
export interface PackedListing {
  /** It changes if anything in the listing does. */
  fingerprint: string;
  /** With a slash between them. */
  names: string;
  numbers: Float64Array;
  /** Where each link leads. */
  targets: Map<string, string>;
  isOpaque: boolean;
  /** The change time of the folder itself. */
  changed_ms: number;
  /** When the look began. */
  listed_ms: number;
}

export function* entriesOf({
  names,
  numbers,
}: Pick<PackedListing, "names" | "numbers">): Generator<[string, FileStats]> {
  for (const [index, name] of (names === "" ? [] : names.split("/")).entries()) {
    const at = (field: number): number => numbers[index * FIELDS + field] as number;
    yield [name, { mode: at(0), ino: at(1), size: at(2), blocks: at(3), mtimeMs: at(4), ctimeMs: at(5) }];
  }
}

/** Tells of each folder whether its earlier listing is still true. Nothing else is passed on, so it needs no pin. */
export function checkListings({ root, folders, names }: EarlierListings, effort: Effort): boolean[] {
  effort.expect((folders.length + names) * CALL_BYTES);
  return folders.map(([folder, fingerprint]) => {
    effort.stopIfCancelled();
    const path = `${root}/${folder}`;
    try {
      const own = lstatSync(bytesOf(path));
      // A link may lead there by now, and only the very same folder is read.
      if (!fingerprint.startsWith(stampOfFolder(own))) return false;
      return look(path, own, readdirSync(bytesOf(path), "latin1")).fingerprint === fingerprint;
    } catch {
      // It has gone or is locked, which a new listing will find.
      return false;
    }
  });
}

/** Undefined if the folder has gone. */
export async function listFolder(
  request: ListingRequest,
  effort: Effort,
): Promise<PackedListing | undefined> {
  const attributes = request.findsOpaque && (await loadAttributes());
  try {
    using pinned = pin(bytesOf(request.folder));
    const folder = diskPathOf(pinned.path);
    const listed_ms = Date.now();
    const own = statSync(bytesOf(folder));
    if (!request.names) effort.expect(own.size);
    const names = request.names ?? readdirSync(bytesOf(folder), "latin1");
    effort.expect(names.length * CALL_BYTES);
    effort.stopIfCancelled();
    const found = look(folder, own, names);
    const targets = new Map<string, string>();
    for (const [name, { mode }] of entriesOf(found)) {
      const target =
        (mode & constants.S_IFMT) === constants.S_IFLNK ? targetOf(`${folder}/${name}`) : undefined;
      if (target !== undefined) targets.set(name, target);
    }
    const isOpaque = attributes && attributes.getAttributeSync(`${folder}/.`, OPAQUE)?.toString() === "y";
    return { ...found, changed_ms: own.ctimeMs, listed_ms, targets, isOpaque };
  } catch (error) {
    if (!isReplaced(error)) throw error;
    return undefined;
  }
}

const stampOfFolder = ({ ino, ctimeMs }: FileStats): string => `${ino} ${ctimeMs} `;

/** `own` is what the folder itself was before its names were read. */
function look(
  folder: DiskPath,
  own: FileStats,
  asked: string[],
): Pick<PackedListing, "names" | "numbers" | "fingerprint"> {
  const isPlain = ASCII.test(folder);
  const names: string[] = [];
  const numbers = new Float64Array(asked.length * FIELDS);
  for (const name of asked) {
    const path = `${folder}/${name}`;
    // This is the loop that every command waits for, and text is quicker to pass than bytes.
    const stats = lstatSync(isPlain && ASCII.test(name) ? path : bytesOf(path), IF_THERE);
    if (!stats) continue;
    const { mode, ino, size, blocks, mtimeMs, ctimeMs } = stats;
    numbers.set([mode, ino, size, blocks, mtimeMs, ctimeMs], names.length * FIELDS);
    names.push(name);
  }
  const joined = names.join("/");
  const hash = createHash("sha1").update(numbers).update(joined).digest("base64");
  return { names: joined, numbers, fingerprint: stampOfFolder(own) + hash };
}

/** A link that has just become a file cannot be read as one. */
function targetOf(link: DiskPath): string | undefined {
  try {
    return readlinkSync(bytesOf(link), "latin1");
  } catch (error) {
    if (!isReplaced(error) && (error as NodeJS.ErrnoException).code !== "EINVAL") throw error;
    return undefined;
  }
}

let attributes: Promise<typeof import("@napi-rs/xattr")> | undefined;
export function loadAttributes(): Promise<typeof import("@napi-rs/xattr")> {
  attributes ??= import("@napi-rs/xattr");
  return attributes;
}
