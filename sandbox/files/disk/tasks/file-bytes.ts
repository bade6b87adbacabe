// Reads and writes the contents of files that may be changing. Node's own `copyFile` never returns if its source
// shrinks, and fills in holes.
import { createHash, type Hash } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  futimesSync,
  openSync,
  readSync,
  type Stats,
  writeSync,
} from "node:fs";
import { diskBytesIfSparse } from "../../tree/tree.ts";
import { bytesOf, type DiskPath, type Effort } from "./effort.ts";

const { COPYFILE_FICLONE_FORCE, O_NONBLOCK, O_RDONLY } = constants;
export const PIECE_BYTES = 2 ** 20;
const BLOCK_BYTES = 4096;
/** It takes no memory until it is used. */
const SCRATCH = Buffer.allocUnsafeSlow(PIECE_BYTES);
const ZEROS = Buffer.alloc(BLOCK_BYTES);

/** A path, or a descriptor that the caller closes. */
export type Source = DiskPath | number;

interface OpenFile {
  descriptor: number;
  stats: Stats;
}

export function openSource(
  opened: DisposableStack,
  source: Buffer | string | number,
  effort: Effort,
): OpenFile {
  const descriptor =
    typeof source === "number" ? source : opened.adopt(openSync(source, O_RDONLY | O_NONBLOCK), closeSync);
  const stats = fstatSync(descriptor);
  effort.expect(stats.size);
  return { descriptor, stats };
}

/** Each piece is overwritten by the next. */
export function* piecesOf(
  descriptor: number,
  size: number,
  effort: Effort,
  scratch = SCRATCH,
): Generator<Buffer> {
  for (let at = 0; at < size; ) {
    effort.stopIfCancelled();
    const read = readSync(descriptor, scratch, 0, Math.min(size - at, PIECE_BYTES), at);
    if (read === 0) return;
    yield scratch.subarray(0, read);
    at += read;
  }
}

/** Writes to an empty file, and gives its size. With `keepsHoles`, blocks of zeros are left unwritten. */
export function writePieces(
  descriptor: number,
  pieces: Iterable<Buffer>,
  keepsHoles: boolean,
  hash?: Hash,
): number {
  let size = 0;
  for (const piece of pieces) {
    hash?.update(piece);
    const step = keepsHoles ? BLOCK_BYTES : piece.length;
    for (let at = 0; at < piece.length; at += step) {
      const part = piece.subarray(at, at + step);
      if (keepsHoles && part.equals(ZEROS)) continue;
      for (let done = 0; done < part.length; )
        done += writeSync(descriptor, part, done, part.length - done, size + at + done);
    }
    size += piece.length;
  }
  if (keepsHoles) ftruncateSync(descriptor, size);
  return size;
}

/** Makes `target` share the blocks of a large file, where the file system can. */
export function clone({ descriptor, stats }: OpenFile, target: Buffer): boolean {
  if (stats.size <= PIECE_BYTES) return false;
  try {
    copyFileSync(`/dev/fd/${descriptor}`, target, COPYFILE_FICLONE_FORCE | constants.COPYFILE_EXCL);
    return true;
  } catch {
    return false;
  }
}

export function hashOf(pieces: Iterable<Buffer>): string {
  const hash = createHash("sha256");
  for (const piece of pieces) hash.update(piece);
  return hash.digest("hex");
}

/** The SHA-256 of a file. */
export function hashFile(source: Source, effort: Effort): string {
  using opened = new DisposableStack();
  const { descriptor, stats } = openSource(
    opened,
    typeof source === "number" ? source : bytesOf(source),
    effort,
  );
  return hashOf(piecesOf(descriptor, stats.size, effort));
}

export interface FileCopy {
  source: DiskPath;
  target: DiskPath;
  /** Without them, only the owner may use a new file. */
  attributes: { mode: number; mtime_ms: number } | undefined;
  /** With "wx" the target must be new, and a large file is cloned where the file system can. With "w" it is written in place. */
  flags: "w" | "wx";
}

/** Copies a file up to the size that it has now. */
export function copyFile({ source, target, attributes, flags }: FileCopy, effort: Effort): void {
  using opened = new DisposableStack();
  const from = openSource(opened, bytesOf(source), effort);
  const isCloned = flags === "wx" && clone(from, bytesOf(target));
  const to = opened.adopt(openSync(bytesOf(target), isCloned ? "r" : flags, 0o600), closeSync);
  const hasHoles = diskBytesIfSparse(from.stats) !== undefined;
  if (!isCloned) writePieces(to, piecesOf(from.descriptor, from.stats.size, effort), hasHoles);
  if (attributes) futimesSync(to, attributes.mtime_ms / 1000, attributes.mtime_ms / 1000);
  if (attributes || isCloned) fchmodSync(to, attributes?.mode ?? 0o600);
}
