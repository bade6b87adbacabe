import type { Context } from "toolward/tool";
import { looksBinary } from "../shared/binary.ts";
import { HEAD_BYTES, markedEncoding } from "../shared/declared-encoding.ts";
import { type Encoding, encodingNamed, notTextError, writesBackTheSame } from "../shared/encodings.ts";
import { declaredEncoding, peek, unlessOverruled } from "../shared/file-encoding.ts";
import { type ImageFields, imageFields } from "./image.ts";

interface Input {
  path: string;
  line?: number;
  offset?: number;
  limit?: number;
  encoding?: string;
  image?: boolean;
}

type Output = { path: string; size: number } & (
  | { binary: true }
  | ({ binary: true } & ImageFields)
  | { content: string; encoding?: string; warning?: string; next_offset?: number }
);

const PAGE_BYTES = 256 * 1024;
/** The longest character in any supported encoding. */
const CHARACTER_BYTES = 4;
const NEWLINE = 10;

export async function execute(input: Input, { fs }: Context): Promise<Output> {
  const given = input.encoding === undefined ? undefined : encodingNamed(input.encoding);
  const { path, size } = await fs.stat(input.path);
  const pageAt = (offset: number): Promise<Uint8Array> =>
    fs.readBytes(input.path, { offset, length: PAGE_BYTES });
  let offset = input.offset ?? 0;
  let page = await pageAt(offset);
  const image = input.image && offset === 0 && (await imageFields(fs, { path: input.path, size }, page));
  if (image && "image" in image) return { path, size, binary: true, ...image };

  const declared =
    given ?? declaredEncoding(offset === 0 ? page : await peek(fs, input.path, HEAD_BYTES), path);
  const isUtf8 = declared.name === "utf-8";
  const unitBytes = declared.newline.length;
  if (isUtf8 && offset === 0 && (markedEncoding(page) ?? "utf-8") !== "utf-8")
    throw notTextError(path, page, declared);
  if (image || (unitBytes === 1 && looksBinary(page))) {
    await fs.noteShown(input.path, { offset, length: 0 });
    return { path, size, binary: true, ...image };
  }
  if (offset % unitBytes !== 0 || (isUtf8 && offset > 0 && (page[0] ?? 0) >> 6 === 0b10))
    throw new Error(
      `The offset ${offset} is inside a character of ${declared.name}. Give a \`next_offset\`, or a \`line\`.`,
    );

  for (let toSkip = (input.line ?? 1) - 1; toSkip > 0 && page.length > 0; page = await pageAt(offset)) {
    const { lines, end } = firstLines(page, toSkip, declared);
    offset += lines === toSkip ? end : page.length;
    toSkip -= lines;
  }

  const encoding = given ?? unlessOverruled(declared, page);
  const limit = input.limit ?? 2000;
  const { lines, end } = firstLines(page, limit, encoding);
  const isLastPage = offset + page.length >= size;
  const length = isLastPage && lines < limit ? page.length : end || wholeCharacters(page, encoding);
  const bytes = page.subarray(0, length);
  const content = encoding.decode(bytes);
  if (content === undefined) throw notTextError(path, bytes, encoding);
  if (length < size) await fs.noteShown(input.path, { offset, length });
  const isPlainAscii = !given && content.length === length && /^[\0-\x7f]*$/.test(content);
  return {
    path,
    size,
    content,
    encoding: encoding.name === "utf-8" || isPlainAscii ? undefined : encoding.name,
    warning: writesBackTheSame(content, bytes, encoding)
      ? undefined
      : `Written back as ${encoding.name}, some of these characters would get other bytes, or be refused.`,
    next_offset: offset + length < size ? offset + length : undefined,
  };
}

/** Counts the whole lines at the start of `bytes`, up to `most`, and gives the offset where they end. */
function firstLines(bytes: Uint8Array, most: number, { newline }: Encoding): { lines: number; end: number } {
  let lines = 0;
  let end = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1 && lines < most; at = bytes.indexOf(NEWLINE, at + 1)) {
    // In UTF-16 and UTF-32 the byte may be part of another character.
    const start = at - (at % newline.length);
    if (!newline.every((byte, index) => bytes[start + index] === byte)) continue;
    lines++;
    end = start + newline.length;
  }
  return { lines, end };
}

/** Where to cut a line that is longer than a page, so that no character is split. */
function wholeCharacters(bytes: Uint8Array, encoding: Encoding): number {
  for (let length = bytes.length; length > bytes.length - CHARACTER_BYTES; length--) {
    if (encoding.decode(bytes.subarray(0, length)) !== undefined) return length;
  }
  return bytes.length;
}
