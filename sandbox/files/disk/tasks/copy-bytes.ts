import { closeSync, constants, fstatSync, open, type PathLike, read, writeFile } from "node:fs";
import { copyFile } from "node:fs/promises";
import { promisify } from "node:util";

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE, O_NONBLOCK, O_RDONLY } = constants;
const PIECE_BYTES = 2 ** 20;
const [openFile, readPiece, writePiece] = [promisify(open), promisify(read), promisify(writeFile)];

/**
 * Copies a file that may be changing, up to the size that it has now. Node's own `copyFile` never returns if its
 * source shrinks. With "wx" the target must be new, and a large file is cloned where the file system can.
 */
export async function copyBytes(source: PathLike, target: PathLike, flags: "w" | "wx"): Promise<void> {
  using opened = new DisposableStack();
  const from = opened.adopt(await openFile(source, O_RDONLY | O_NONBLOCK), closeSync);
  const { size } = fstatSync(from);
  if (flags === "wx" && size > PIECE_BYTES && (await isCloned(source, target))) return;
  const to = opened.adopt(await openFile(target, flags, 0o600), closeSync);
  const buffer = Buffer.allocUnsafe(Math.min(size, PIECE_BYTES));
  for (let left = size; left > 0; ) {
    const { bytesRead } = await readPiece(from, buffer, 0, Math.min(left, buffer.length), null);
    if (bytesRead === 0) return;
    await writePiece(to, buffer.subarray(0, bytesRead));
    left -= bytesRead;
  }
}

const isCloned = (source: PathLike, target: PathLike): Promise<boolean> =>
  copyFile(source, target, COPYFILE_FICLONE_FORCE | COPYFILE_EXCL).then(
    () => true,
    () => false,
  );
