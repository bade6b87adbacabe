import type { Context } from "toolward/tool";
import { looksBinary } from "../shared/binary.ts";
import {
  type Encoding,
  encodingNamed,
  markedUtf16,
  notTextError,
  writesBackTheSame,
} from "../shared/encodings.ts";

interface Input {
  path: string;
  line?: number;
  offset?: number;
  limit?: number;
  encoding?: string;
}

type Output = { path: string; size: number } & (
  | { binary: true }
  | { content: string; encoding?: string; warning?: string; next_offset?: number }
);

const PAGE_BYTES = 256 * 1024;
/** The longest character in any supported encoding. */
const CHARACTER_BYTES = 4;
const NEWLINE = 10;

export async function execute(input: Input, { fs }: Context): Promise<Output> {
  const encoding = encodingNamed(input.encoding);
  const isUtf8 = encoding.name === "utf-8";
  const isUtf16 = encoding.newline.length === 2;
  const { path, size } = await fs.stat(input.path);
  const pageAt = (offset: number): Promise<Uint8Array> =>
    fs.readBytes(input.path, { offset, length: PAGE_BYTES });
  let offset = input.offset ?? 0;
  let page = await pageAt(offset);
  if (isUtf8 && offset === 0 && markedUtf16(page)) throw notTextError(path, page, encoding);
  if (!isUtf16 && looksBinary(page)) {
    await fs.noteShown(input.path, { offset, length: 0 });
    return { path, size, binary: true };
  }
  if (isUtf16 ? offset % 2 === 1 : isUtf8 && offset > 0 && (page[0] ?? 0) >> 6 === 0b10)
    throw new Error(
      `The offset ${offset} is inside a character of ${encoding.name}. Give a \`next_offset\`, or a \`line\`.`,
    );

  for (let toSkip = (input.line ?? 1) - 1; toSkip > 0 && page.length > 0; page = await pageAt(offset)) {
    const { lines, end } = firstLines(page, toSkip, encoding);
    offset += lines === toSkip ? end : page.length;
    toSkip -= lines;
  }

  const limit = input.limit ?? 2000;
  const { lines, end } = firstLines(page, limit, encoding);
  const isLastPage = offset + page.length >= size;
  const length = isLastPage && lines < limit ? page.length : end || wholeCharacters(page, encoding);
  const bytes = page.subarray(0, length);
  const content = encoding.decode(bytes);
  if (content === undefined) throw notTextError(path, bytes, encoding);
  if (length < size) await fs.noteShown(input.path, { offset, length });
  return {
    path,
    size,
    content,
    encoding: isUtf8 ? undefined : encoding.name,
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
    // In UTF-16 the byte may be half of another character.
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
