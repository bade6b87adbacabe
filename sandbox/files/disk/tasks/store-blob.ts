// Puts contents in a folder, under their hash. Nothing is flushed here, so after a power cut a blob that no record
// names may be incomplete. A blob that is already there is therefore checked before it is relied on.
import { createHash, hash as hashBytes, randomUUID } from "node:crypto";
import {
  closeSync,
  fchmodSync,
  fstatSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { diskBytesIfSparse } from "../../tree/tree.ts";
import { pin } from "../pinned.ts";
import { bytesOf, type DiskPath, type Effort } from "./effort.ts";
import {
  clone,
  hashFile,
  hashOf,
  openSource,
  PIECE_BYTES,
  piecesOf,
  type Source,
  writePieces,
} from "./file-bytes.ts";

/** Holds a file while it is stored. Checking a blob that is already there uses another buffer. */
const CONTENTS = Buffer.allocUnsafeSlow(PIECE_BYTES);

export interface StoredBytes {
  hash: string;
  size: number;
  disk_bytes?: number;
}

/** Takes no more than `most_bytes` of a file that has grown. The hash is the copy's, since the file may be changing. */
export function storeFile(
  { source, folder, most_bytes }: { source: Source; folder: DiskPath; most_bytes: number },
  effort: Effort,
): StoredBytes {
  using opened = new DisposableStack();
  const from = openSource(
    opened,
    typeof source === "number" ? source : opened.use(pin(bytesOf(source))).path,
    effort,
  );
  const pieces = piecesOf(from.descriptor, Math.min(from.stats.size, most_bytes), effort, CONTENTS);
  const disk_bytes = diskBytesIfSparse(from.stats);
  if (from.stats.size <= PIECE_BYTES && disk_bytes === undefined)
    return storeBytes({ bytes: pieces.next().value ?? Buffer.alloc(0), folder }, effort);

  const file = temporaryIn(opened, folder);
  const isCloned = from.stats.size <= most_bytes && clone(from, file);
  const to = opened.adopt(openSync(file, isCloned ? "r" : "wx", 0o600), closeSync);
  const hashing = createHash("sha256");
  const size = isCloned ? fstatSync(to).size : writePieces(to, pieces, disk_bytes !== undefined, hashing);
  const hash = isCloned ? hashOf(piecesOf(to, size, effort)) : hashing.digest("hex");
  fchmodSync(to, 0o600);
  if (!isStored(folder, hash, effort)) renameSync(file, bytesOf(`${folder}/${hash}`));
  return { hash, size, ...(disk_bytes !== undefined && { disk_bytes }) };
}

export function storeBytes(
  { bytes, folder }: { bytes: Uint8Array; folder: DiskPath },
  effort: Effort,
): StoredBytes {
  effort.expect(bytes.length);
  const hash = hashBytes("sha256", bytes);
  add(folder, hash, (file) => writeFileSync(file, bytes, { flag: "wx", mode: 0o600 }), effort);
  return { hash, size: bytes.length };
}

/** Gives a blob of one folder a name in another, unless that has it already. Only then may the first lack it. */
export function linkBlob(
  { from, folder, hash }: { from: DiskPath; folder: DiskPath; hash: string },
  effort: Effort,
): void {
  add(folder, hash, (file) => linkSync(bytesOf(`${from}/${hash}`), file), effort);
}

function add(folder: DiskPath, hash: string, make: (file: Buffer) => void, effort: Effort): void {
  const blob = bytesOf(`${folder}/${hash}`);
  try {
    if (!lstatSync(blob, { throwIfNoEntry: false })) {
      make(blob);
      return;
    }
  } catch (error) {
    // Another thread is storing the same contents.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  if (isStored(folder, hash, effort)) return;
  using opened = new DisposableStack();
  const file = temporaryIn(opened, folder);
  make(file);
  renameSync(file, blob);
}

function isStored(folder: DiskPath, hash: string, effort: Effort): boolean {
  const blob = `${folder}/${hash}`;
  return lstatSync(bytesOf(blob), { throwIfNoEntry: false }) !== undefined && hashFile(blob, effort) === hash;
}

/** A new name, whose file is removed with `opened` unless it has been renamed. */
function temporaryIn(opened: DisposableStack, folder: DiskPath): Buffer {
  return opened.adopt(bytesOf(`${folder}/new-${randomUUID()}`), (file) => rmSync(file, { force: true }));
}
