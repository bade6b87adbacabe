// Finds the encoding that a text declares for itself, in a file or from the web.
import { asCharacters } from "./binary.ts";

/** The isolate loads this at first use: see sandbox/guest/isolate/encodings.ts. */
declare const __toolwardEncodings: {
  normalizeEncoding(label: string): string | null;
  sniffHtmlEncoding(bytes: Uint8Array, options: { defaultEncoding: string; maxPrescanBytes: number }): string;
};

/** How far into a text a declaration is looked for. */
export const HEAD_BYTES = 8192;

/** Byte-order marks, and the start of an XML declaration in UTF-16. Of two that fit, the longer is first. */
const MARKS: [start: string, encoding: string][] = [
  ["\xef\xbb\xbf", "utf-8"],
  ["\xff\xfe\0\0", "utf-32le"],
  ["\0\0\xfe\xff", "utf-32be"],
  ["\xff\xfe", "utf-16le"],
  ["\xfe\xff", "utf-16be"],
  ["\x84\x31\x95\x33", "gb18030"],
  ["<\0?\0x\0", "utf-16le"],
  ["\0<\0?\0x", "utf-16be"],
];

/** Each declaration counts only where its format puts it, so that a program which merely quotes one is not misread. */
const DECLARATIONS: { pattern: RegExp; files?: RegExp }[] = [
  { pattern: /^\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)/ },
  { pattern: /^@charset\s+["']([\w.:-]+)/ },
  // In the first two lines: the comments of Emacs and Vim, and the looser one of Python and Ruby.
  { pattern: /^(?:.*\r?\n)?[^\w\n]*-\*-.*?\bcoding:[ \t]*([\w.-]+).*-\*-/i },
  { pattern: /^(?:.*\r?\n)?[^\w\n]*vim?:.*?\b(?:fileencoding|fenc)=([\w.-]+)/ },
  { pattern: /^(?:.*\r?\n)?[ \t\f]*#.*?coding[:=][ \t]*([\w.-]+)/, files: /\.(py[wix]?|rb|rake|gemspec)$/i },
  { pattern: /^#!.*(?:python|ruby).*\r?\n[ \t\f]*#.*?coding[:=][ \t]*([\w.-]+)/ },
  { pattern: /^"Content-Type:.*charset=([\w.:-]+)/im, files: /\.pot?$/i },
  { pattern: /^\s*\\usepackage\[(\w+)]\{inputenc}/m, files: /\.(tex|sty|cls)$/i },
  { pattern: /^=encoding\s+([\w.-]+)/m, files: /\.(pod|p[lm])$/i },
  { pattern: /<%@[^%]*\bpageEncoding\s*=\s*["']([\w.-]+)/, files: /\.jsp[xf]?$/i },
];
const HTML_FILES = /\.([sxp]?html?|php|[aj]sp)$/i;

/** The encoding that the first bytes show. */
export function markedEncoding(bytes: Uint8Array): string | undefined {
  const start = asCharacters(bytes.subarray(0, 6));
  return MARKS.find(([mark]) => start.startsWith(mark))?.[1];
}

/** The web's name for an encoding, in which `latin1` and `ascii` are windows-1252. */
export const webName = (label: string): string | undefined =>
  __toolwardEncodings.normalizeEncoding(label) ?? undefined;

/** The name of an encoding that the text gives. `file` is its path or, for HTML from the web, any that ends in `.html`. */
export function declaredLabel(bytes: Uint8Array, file: string): string | undefined {
  const head = bytes.subarray(0, HEAD_BYTES);
  const text = asCharacters(head);
  const [label] = DECLARATIONS.flatMap(({ pattern, files }) =>
    files?.test(file) === false ? [] : (pattern.exec(text)?.[1] ?? []),
  );
  const isHtml = HTML_FILES.test(file) || /^\s*<(!doctype html|html|head|meta)\b/i.test(text);
  // The sniffer is slow to load, and most pages say UTF-8.
  const needsSniffer = !label && isHtml && /charset\s*=(?![\s"']*utf-?8)/i.test(text);
  const found = needsSniffer
    ? __toolwardEncodings.sniffHtmlEncoding(head, { defaultEncoding: "utf-8", maxPrescanBytes: HEAD_BYTES })
    : label;
  // A text in UTF-16 or UTF-32 could not have been read as far as its declaration.
  return found && /^(utf|ucs)/i.test(found) ? undefined : found?.replace(/-(unix|dos|mac)$/, "");
}
