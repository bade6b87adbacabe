// The converters behind `encoding` in the built-in tools. Their tables are large, so an isolate loads them at
// first use; in each tool's bundle they would slow the daemon's start and every plan's first read.
import { normalizeEncoding } from "@exodus/bytes/encoding-lite.js";
import { createMultibyteDecoder, createMultibyteEncoder } from "@exodus/bytes/multi-byte.js";
import { createSinglebyteDecoder, createSinglebyteEncoder } from "@exodus/bytes/single-byte.js";
import { utf16fromString, utf16toString } from "@exodus/bytes/utf16.js";
import sniffHtmlEncoding from "html-encoding-sniffer";

/** Installed as a global of every isolate. It is not part of the public API for tools. */
export const __toolwardEncodings = {
  createMultibyteDecoder,
  createMultibyteEncoder,
  createSinglebyteDecoder,
  createSinglebyteEncoder,
  normalizeEncoding,
  sniffHtmlEncoding,
  utf16fromString,
  utf16toString,
};
