import type * as MultiByte from "@exodus/bytes/multi-byte.js";
import { looksBinary } from "./binary.ts";
import { declaredLabel, markedEncoding, webName } from "./declared-encoding.ts";
import { findEncoding, MULTI_BYTE } from "./encodings.ts";

declare const __toolwardEncodings: typeof MultiByte;

/**
 * A response's body as text, or undefined if it is binary. As in a browser, a byte-order mark comes first, then the
 * header, and then the text's own declaration. Bytes that cannot be decoded become U+FFFD.
 */
export function textOfBody(bytes: Uint8Array, contentType: string, url: string): string | undefined {
  const [, charset] = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType) ?? [];
  const name =
    markedEncoding(bytes) ??
    nameOf(charset) ??
    nameOf(declaredLabel(bytes, /html/i.test(contentType) ? ".html" : url.replace(/[?#].*/, ""))) ??
    "utf-8";
  if (name.startsWith("utf-32"))
    return findEncoding(name)
      ?.decode(bytes)
      ?.replace(/^\ufeff/, "");
  if (!name.startsWith("utf-16") && looksBinary(bytes)) return undefined;
  if (MULTI_BYTE.includes(name)) return __toolwardEncodings.createMultibyteDecoder(name, true)(bytes);
  return new TextDecoder(name).decode(bytes);
}

function nameOf(label: string | undefined): string | undefined {
  if (label === undefined) return undefined;
  if (/^utf-?8$/i.test(label)) return "utf-8";
  const name = webName(label) ?? findEncoding(label)?.name;
  // The web has this name for encodings that it refuses to decode.
  return name === "replacement" ? undefined : name;
}
