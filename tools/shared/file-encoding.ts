// Chooses a file's encoding where a call gives none.
import type { Context } from "toolward/tool";
import { declaredLabel, markedEncoding, webName } from "./declared-encoding.ts";
import { type Encoding, encodingNamed, findEncoding } from "./encodings.ts";

const MARK = "\ufeff";

/** The start of a file, or no bytes if there is none. It does not count as a read: see runtime/broker/reads.ts. */
export function peek(fs: Context["fs"], path: string, length: number): Promise<Uint8Array> {
  const range = { length, peek: true };
  return fs.readBytes(path, range);
}

/** What a file's first bytes declare, or else UTF-8. */
export function declaredEncoding(head: Uint8Array, path: string): Encoding {
  const label = markedEncoding(head) ?? declaredLabel(head, path);
  if (label === undefined || /^(us-)?ascii$/i.test(label)) return encodingNamed();
  return findEncoding(label) ?? findEncoding(webName(label) ?? "") ?? encodingNamed();
}

/**
 * Editors save files as UTF-8 and leave an old declaration in them. Text in another encoding is hardly ever valid
 * UTF-8 by chance, so letters in UTF-8 among `bytes` overrule it.
 */
export function unlessOverruled(declared: Encoding, bytes: Uint8Array): Encoding {
  if (declared.name.startsWith("utf-")) return declared;
  try {
    // As a stream, since the bytes may end inside a character.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
    return /[^\0-\x7f]/.test(text) ? encodingNamed() : declared;
  } catch {
    return declared;
  }
}

export const encodingOfFile = (bytes: Uint8Array, path: string): Encoding =>
  unlessOverruled(declaredEncoding(bytes, path), bytes);

/**
 * How to write the new text of a file that began with `old`. A byte-order mark is kept with its encoding. A
 * declaration is part of the text, so the file follows the new one.
 */
export function keepingEncoding(
  old: Uint8Array,
  path: string,
  text: string,
): { text: string; encoding: Encoding } {
  const encoding = encodingOfFile(old, path);
  if (encoding.name === "utf-8") return { text, encoding };
  if (!markedEncoding(old)) return { text, encoding: declaredEncoding(new TextEncoder().encode(text), path) };
  const hadMark = encoding.encode(MARK)?.every((byte, index) => byte === old[index]);
  return { text: hadMark && !text.startsWith(MARK) ? MARK + text : text, encoding };
}
