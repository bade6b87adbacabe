// A change of a binary file, as `git diff --binary` writes it. The part that `git apply --reverse` needs is left out.
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import { pacer } from "../../../sandbox/base/pacer.ts";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BASE_85 = `0123456789${LETTERS}!#$%&()*+-;<=>?@^_\`{|}~`;
/** A line starts with a letter that gives its number of bytes. */
const LINE_BYTES = LETTERS.length;
const PLACES = [85 ** 4, 85 ** 3, 85 ** 2, 85, 1];

/** Undefined stands for no file. `algorithm` is the hash by which the repository names its objects. */
export async function binaryPatchOf(
  before: Buffer | undefined,
  after: Buffer | undefined,
  algorithm: string,
): Promise<string> {
  const idOf = (bytes: Buffer | undefined): string => {
    const hash = createHash(algorithm);
    return bytes
      ? hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex")
      : hash.digest("hex").replace(/./g, "0");
  };
  const lines = await inBase85(await promisify(deflate)(after ?? ""));
  return `index ${idOf(before)}..${idOf(after)}\nGIT binary patch\nliteral ${after?.length ?? 0}\n${lines}\n`;
}

async function inBase85(bytes: Buffer): Promise<string> {
  const pace = pacer();
  const padded = Buffer.concat([bytes, Buffer.alloc(3)]);
  const text = Buffer.alloc(Math.ceil(bytes.length / LINE_BYTES) * (2 + (LINE_BYTES / 4) * PLACES.length));
  let length = 0;
  for (let start = 0; start < bytes.length; start += LINE_BYTES) {
    const count = Math.min(LINE_BYTES, bytes.length - start);
    text[length++] = LETTERS.charCodeAt(count - 1);
    for (let at = start; at < start + count; at += 4) {
      const word = padded.readUInt32BE(at);
      for (const place of PLACES) text[length++] = BASE_85.charCodeAt(Math.floor(word / place) % 85);
    }
    text[length++] = 0x0a;
    await pace();
  }
  return text.toString("latin1", 0, length);
}
