// ripgrep shows only the start of a long line, which may end before the match.
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { readFile } from "./read.ts";
import type { Tree } from "./tree.ts";

/** A matching line, as ripgrep reports it. */
export interface FoundLine {
  path: string;
  line: number;
  /** Where the line starts in the file's text, and where its first match starts in the line. Both count bytes of UTF-8. */
  line_start: number;
  match_start: number;
  text: string;
}

const CUT_END = / \[\.\.\. (\d+ more match(es)?|omitted end of long line)]$/;
const [OMITTED_START, OMITTED_END] = ["[omitted start of long line ...] ", " [... omitted end of long line]"];
/** How much of a line is shown before its match. */
const LEAD_BYTES = 100;

/** The line or, if it is too long, a part of it that has its first match. */
export async function textWithMatch(tree: Tree, found: FoundLine): Promise<string> {
  const most = SANDBOX_LIMITS.search_line_chars;
  const start = found.text.replace(CUT_END, "");
  if (start === found.text || Buffer.byteLength(start) < most) return found.text;
  const cutStart = `${start}${OMITTED_END}`;
  if (found.match_start + LEAD_BYTES <= Buffer.byteLength(start)) return cutStart;
  const offset = found.line_start + found.match_start - LEAD_BYTES;
  const bytes = await textBytes(tree, found.path, offset, most).catch(() => undefined);
  if (!bytes) return cutStart;
  // Neither end shows a part of a character.
  const first = bytes.findIndex((byte) => byte >> 6 !== 0b10);
  const [part = "", nextLine] = new TextDecoder()
    .decode(bytes.subarray(first), { stream: true })
    .split(/\r?\n/);
  return `${OMITTED_START}${part}${nextLine === undefined && bytes.length === most ? OMITTED_END : ""}`;
}

/** Reads a part of the text as ripgrep sees it: without its byte-order mark, and with UTF-16 made UTF-8. */
async function textBytes(tree: Tree, path: string, offset: number, length: number): Promise<Buffer> {
  const mark = (await readFile(tree, path, 0, 3)).toString("hex");
  const utf16 = { fffe: "utf-16le", feff: "utf-16be" }[mark.slice(0, 4)];
  if (!utf16) return readFile(tree, path, offset + (mark === "efbbbf" ? 3 : 0), length);
  const text = new TextDecoder(utf16).decode(await readFile(tree, path));
  return Buffer.from(text).subarray(offset, offset + length);
}
