import type { Context } from "toolward/tool";
import { contentFor, encodingNamed } from "../shared/encodings.ts";

interface Input {
  path: string;
  content: string;
  encoding?: string;
}

export async function execute(
  { path, content, encoding }: Input,
  { fs }: Context,
): Promise<{ path: string; size: number }> {
  await fs.write(
    path,
    encoding === "base64"
      ? Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))
      : contentFor(content, encodingNamed(encoding)),
  );
  const written = await fs.stat(path);
  return { path: written.path, size: written.size };
}
