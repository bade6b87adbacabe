import type { Context } from "toolward/tool";

/** In base64 this fits a job's output, and what models take. */
const IMAGE_BYTES = 3_000_000;
const CHUNK_BYTES = 8192;

/** The kinds that every model's API takes, by their first bytes. */
const KINDS: [start: RegExp, mime_type: string][] = [
  [/^\x89PNG\r\n/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
];

export type ImageFields = { image: { mime_type: string; base64: string } } | { warning: string };

/** The fields that carry an image. Undefined if the file, which begins with `head`, is none. */
export async function imageFields(
  fs: Context["fs"],
  { path, size }: { path: string; size: number },
  head: Uint8Array,
): Promise<ImageFields | undefined> {
  const start = String.fromCharCode(...head.subarray(0, 12));
  const [, mime_type] = KINDS.find(([pattern]) => pattern.test(start)) ?? [];
  if (!mime_type) return undefined;
  if (size > IMAGE_BYTES)
    return {
      warning: `An image of over ${IMAGE_BYTES} bytes is not shown. Make a smaller copy with a command.`,
    };
  const bytes = size > head.length ? await fs.readBytes(path) : head;
  let binary = "";
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
    binary += String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES));
  return { image: { mime_type, base64: btoa(binary) } };
}
