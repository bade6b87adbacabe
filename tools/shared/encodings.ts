// Converts between text and bytes for the file tools, and never replaces or drops a character silently.
import type * as MultiByte from "@exodus/bytes/multi-byte.js";
import type * as SingleByte from "@exodus/bytes/single-byte.js";
import type * as Utf16 from "@exodus/bytes/utf16.js";
import { declaredLabel, markedEncoding, webName } from "./declared-encoding.ts";

/** The isolate loads this at first use: see sandbox/guest/isolate/encodings.ts. */
declare const __toolwardEncodings: typeof MultiByte & typeof SingleByte & typeof Utf16;

export interface Encoding {
  name: string;
  /** The bytes of a line feed in this encoding. */
  newline: number[];
  /** Keeps a byte-order mark as U+FEFF. Gives undefined for bytes that are not text in this encoding. */
  decode(bytes: Uint8Array): string | undefined;
  /** Gives undefined unless the bytes would read back as the same text. */
  encode(text: string): Uint8Array | undefined;
}

const UTF_16 = ["utf-16le", "utf-16be"];
const UTF_32 = ["utf-32le", "utf-32be"];
export const MULTI_BYTE = ["shift_jis", "euc-jp", "iso-2022-jp", "euc-kr", "gbk", "gb18030", "big5"];
const SINGLE_BYTE = [
  ...[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16].map((part) => `iso-8859-${part}`),
  ...[874, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258].map((page) => `windows-${page}`),
  ...["koi8-r", "koi8-u", "ibm866", "macintosh", "x-mac-cyrillic"],
];
const NAMES = ["utf-8", ...UTF_16, ...UTF_32, ...MULTI_BYTE, ...SINGLE_BYTE];
/** Other common names, as `bare` gives them. */
const ALIASES = new Map([
  ...SINGLE_BYTE.filter((name) => name.startsWith("windows-")).map(
    (name) => [name.replace("windows-", "cp"), name] as const,
  ),
  ...Object.entries({
    latin1: "iso-8859-1",
    isolatin1: "iso-8859-1",
    ansinew: "windows-1252",
    latin2: "iso-8859-2",
    latin9: "iso-8859-15",
    cp866: "ibm866",
    maccyrillic: "x-mac-cyrillic",
    macroman: "macintosh",
    sjis: "shift_jis",
    cp932: "shift_jis",
    windows31j: "shift_jis",
    cp936: "gbk",
    gb2312: "gbk",
    cp949: "euc-kr",
  }),
]);

const bare = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

function orUndefined<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function encodingNamed(given = "utf-8"): Encoding {
  const encoding = findEncoding(given);
  if (encoding) return encoding;
  throw new Error(`There is no encoding ${JSON.stringify(given)}. Give one of ${NAMES.join(", ")}.`);
}

/** The web's aliases are not used, since they treat `latin1` and `ascii` as windows-1252. */
export function findEncoding(given: string): Encoding | undefined {
  const wanted = bare(ALIASES.get(bare(given)) ?? given);
  const name = NAMES.find((known) => bare(known) === wanted);
  if (!name) return undefined;
  const [decode, encode] = convertersFor(name);
  return {
    name,
    newline: [...encode("\n")],
    decode: (bytes) => orUndefined(() => decode(bytes)),
    encode: (text) =>
      orUndefined(() => {
        const bytes = encode(text);
        return decode(bytes) === text ? bytes : undefined;
      }),
  };
}

/** Both throw on what they cannot convert. */
type Converters = [decode: (bytes: Uint8Array) => string, encode: (text: string) => Uint8Array];

function convertersFor(name: string): Converters {
  if (MULTI_BYTE.includes(name)) {
    const { createMultibyteDecoder, createMultibyteEncoder } = __toolwardEncodings;
    return [(bytes) => createMultibyteDecoder(name)(bytes), createMultibyteEncoder(name)];
  }
  if (SINGLE_BYTE.includes(name)) {
    const { createSinglebyteDecoder, createSinglebyteEncoder } = __toolwardEncodings;
    return [createSinglebyteDecoder(name), createSinglebyteEncoder(name)];
  }
  if (UTF_16.includes(name)) {
    const { utf16fromString, utf16toString } = __toolwardEncodings;
    const format = name === "utf-16le" ? "uint8-le" : "uint8-be";
    return [(bytes) => utf16toString(bytes, format), (text) => utf16fromString(text, format) as Uint8Array];
  }
  if (UTF_32.includes(name)) return utf32Converters(name === "utf-32le");
  return [
    (bytes) => new TextDecoder(name, { fatal: true, ignoreBOM: true }).decode(bytes),
    (text) => new TextEncoder().encode(text),
  ];
}

/** The web has no UTF-32, so neither has the library. */
function utf32Converters(isLittleEndian: boolean): Converters {
  function decode({ buffer, byteOffset, length }: Uint8Array): string {
    const view = new DataView(buffer, byteOffset, length);
    let text = "";
    for (let at = 0; at < length; at += 4) text += String.fromCodePoint(view.getUint32(at, isLittleEndian));
    if (!text.isWellFormed()) throw new RangeError("half of a surrogate pair");
    return text;
  }
  function encode(text: string): Uint8Array {
    const characters = [...text];
    const view = new DataView(new ArrayBuffer(characters.length * 4));
    for (const [index, it] of characters.entries())
      view.setUint32(index * 4, it.codePointAt(0) ?? 0, isLittleEndian);
    return new Uint8Array(view.buffer);
  }
  return [decode, encode];
}

/** Encodes text for `ctx.fs.write`, which takes UTF-8 as a string. Throws if a character would be lost. */
export function contentFor(text: string, encoding: Encoding): string | Uint8Array {
  const content = encoding.name === "utf-8" ? text : encoding.encode(text);
  if (content !== undefined) return content;
  const character = [...new Set(text)].find((it) => !encoding.encode(it)) ?? "";
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  const line = text.slice(0, text.indexOf(character)).split("\n").length;
  throw new Error(
    `${encoding.name} cannot hold ${JSON.stringify(character)} (U+${code}, line ${line}). Nothing was written.`,
  );
}

/**
 * Whether encoding `text` gives `bytes` again.
 * Some Chinese and Japanese encodings have two codes for one character.
 */
export function writesBackTheSame(text: string, bytes: Uint8Array, encoding: Encoding): boolean {
  if (!MULTI_BYTE.includes(encoding.name)) return true;
  const written = encoding.encode(text);
  return written?.length === bytes.length && written.every((byte, index) => byte === bytes[index]);
}

export function notTextError(path: string, bytes: Uint8Array, { name }: Encoding): Error {
  const label = declaredLabel(bytes, path);
  if (label && !findEncoding(label) && !webName(label))
    return new Error(
      `${path} declares the encoding ${label}, which is not supported. Convert it with a command such as iconv.`,
    );
  const marked = markedEncoding(bytes);
  const likely = marked && marked !== name ? marked : "latin1, windows-1252, shift_jis or utf-16le";
  return new Error(
    `${path} is not ${name.toUpperCase()} text. Give its \`encoding\`, such as ${likely}, to read, edit or write it.`,
  );
}
