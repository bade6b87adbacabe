import type { Listing, SearchResult } from "../../../sandbox/contract/tool-api.ts";
import { continuationOf, type Input, joined, LOSSY, pathText, type Shaped } from "./shaped.ts";

interface FileRead {
  path: string;
  size: number;
  content?: string;
  encoding?: string;
  warning?: string;
  next_offset?: number;
  image?: { mime_type: string; base64: string };
}

const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
/** The marks of `ls -F`. */
const TYPE_MARKS = { file: "", directory: "/", symlink: "@", other: "|" };

/** `fs.read` gives an image only when asked, since a script or a program would have no use for its bytes. */
export const askingForImage = (input: Input): Input =>
  IMAGE_NAME.test(`${input.path}`) ? { image: true, ...input } : input;

export function fileText(file: FileRead, input: Input): Shaped {
  const { path, size, content, encoding, warning, next_offset, image } = file;
  if (image)
    return {
      text: `[${pathText(path)} is an image of ${size} bytes.]`,
      image: { type: "image", mimeType: image.mime_type, data: image.base64 },
    };
  if (content === undefined)
    return { text: `[${pathText(path)} is a binary file of ${size} bytes.${warning ? ` ${warning}` : ""}]` };
  if (content === "") return { text: size === 0 ? "[The file is empty.]" : "[The file ends before that.]" };

  const notes = joined(encoding && `[The file is in ${encoding}.]`, warning && `[${warning}]`);
  const { line: first = 1, offset = 0 } = input as { line?: number; offset?: number };
  const byOffset = continuationOf("fs_read", { ...input, line: undefined }, next_offset);
  if (offset > 0) {
    const place = `[From byte ${offset}, so without line numbers. To start at a line, give \`line\` and no \`offset\`.]`;
    return { text: joined(notes, place, content), continuation: byOffset };
  }
  const lines = content.split(/(?<=\n)/);
  const byLine = { tool: "fs_read", input: { ...input, line: first + lines.length } };
  return {
    text: joined(notes, lines.map((line, index) => `${first + index}\t${line}`).join("")),
    continuation: byOffset && content.endsWith("\n") ? byLine : byOffset,
  };
}

export function searchText({ matches, next_offset }: SearchResult, input: Input): Shaped {
  const lines = matches.map(({ path, line, text }) => `${pathText(path)}:${line}:${text}\n`).join("");
  return {
    text: joined(lines || "[No matches.]", matches.some(({ lossy }) => lossy) && LOSSY),
    continuation: continuationOf("fs_search", input, next_offset),
  };
}

export function listingText({ entries, next_offset }: Listing, input: Input): Shaped {
  const none = input.include_ignored ? "[Nothing is there.]" : "[Nothing is there, or only what is ignored.]";
  return {
    text: entries.map(({ path, type }) => `${pathText(path)}${TYPE_MARKS[type]}\n`).join("") || none,
    continuation: continuationOf("fs_list", input, next_offset),
  };
}
