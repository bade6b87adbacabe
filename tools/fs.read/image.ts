import type { Context } from "toolward/tool";
import { asCharacters } from "../shared/binary.ts";

/** In base64 this fits a job's output, and what models take. */
const IMAGE_BYTES = 3_000_000;

interface Kind {
  mime_type: string;
  start: RegExp;
  /** A provider refuses an image that is cut off, and with it every later request of the conversation. */
  isWhole(binary: string): boolean;
}

const littleEndian = (binary: string): number =>
  [...binary].reduceRight((value, byte) => value * 256 + byte.charCodeAt(0), 0);

/** The kinds that every model's API takes. */
const KINDS: Kind[] = [
  { mime_type: "image/png", start: /^\x89PNG\r\n/, isWhole: (it) => it.includes("IEND\xaeB`\x82") },
  // The end marker must follow the last scan, since a thumbnail has markers of its own.
  {
    mime_type: "image/jpeg",
    start: /^\xff\xd8\xff/,
    isWhole: (it) => it.lastIndexOf("\xff\xd9") > it.lastIndexOf("\xff\xda"),
  },
  { mime_type: "image/gif", start: /^GIF8[79]a/, isWhole: (it) => it.endsWith("\0;") },
  {
    mime_type: "image/webp",
    start: /^RIFF.{4}WEBP/s,
    isWhole: (it) => littleEndian(it.slice(4, 8)) + 8 <= it.length,
  },
];

export type ImageFields = { image: { mime_type: string; base64: string } } | { warning: string };

/** The fields that carry an image. Undefined if the file, which begins with `head`, is none. */
export async function imageFields(
  fs: Context["fs"],
  { path, size }: { path: string; size: number },
  head: Uint8Array,
): Promise<ImageFields | undefined> {
  const start = asCharacters(head.subarray(0, 12));
  const kind = KINDS.find((it) => it.start.test(start));
  if (!kind) return undefined;
  if (size > IMAGE_BYTES)
    return {
      warning: `An image of over ${IMAGE_BYTES} bytes is not shown. Make a smaller copy with a command.`,
    };
  const binary = asCharacters(size > head.length ? await fs.readBytes(path) : head);
  if (!kind.isWhole(binary)) return { warning: "The image is cut off or damaged, and is not shown." };
  return { image: { mime_type: kind.mime_type, base64: btoa(binary) } };
}
