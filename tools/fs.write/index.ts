import type { Context } from "toolward/tool";
import { HEAD_BYTES } from "../shared/declared-encoding.ts";
import { contentFor, encodingNamed } from "../shared/encodings.ts";
import { declaredEncoding, keepingEncoding, peek } from "../shared/file-encoding.ts";

interface Input {
  path: string;
  content: string;
  encoding?: string;
}

/** How much of the old file is checked against its declaration. */
const SAMPLE_BYTES = 2 ** 20;

export async function execute(input: Input, { fs }: Context): Promise<{ path: string; size: number }> {
  await fs.write(input.path, await contentOf(input, fs));
  const { path, size } = await fs.stat(input.path);
  return { path, size };
}

async function contentOf(
  { path, content, encoding }: Input,
  fs: Context["fs"],
): Promise<string | Uint8Array> {
  if (encoding === "base64") return Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0));
  if (encoding !== undefined) return contentFor(content, encodingNamed(encoding));
  if (declaredEncoding(await peek(fs, path, HEAD_BYTES), path).name === "utf-8") return content;
  const kept = keepingEncoding(await peek(fs, path, SAMPLE_BYTES), path, content);
  return contentFor(kept.text, kept.encoding);
}
