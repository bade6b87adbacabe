// Estimates a request's input from its body, in any API.
import type { Json } from "./apis/dialect.ts";

export interface InputSize {
  tokens: number;
  /** Whether it has or names a file, an image or the like, whose tokens its bytes do not tell. */
  hasAttachments: boolean;
  /** Whether it asks to be cached for an hour, which costs more. */
  hasLongCache: boolean;
}

/** Prose has about four, and code a little over three. */
const BYTES_PER_TOKEN = 3;
/** A provider adds text of its own, and much more to explain tools. */
const ADDED_TOKENS = { plain: 100, withTools: 700 };
/** Providers scale an image down to about this many. */
const TOKENS_PER_IMAGE = 5000;
const ENCODED_FIELDS = new Set(["data", "url", "image_url", "file_data"]);
const ENCODED = /^(data:[\w/+.-]+;base64,)?[\w+/-]{256}/;
const ATTACHMENT_TYPES = new Set<unknown>([
  "url",
  "file",
  "image_url",
  "input_file",
  "input_image",
  "item_reference",
]);

export function inputSizeOf(body: Json, bytes: number): InputSize {
  const added = body.tools ? ADDED_TOKENS.withTools : ADDED_TOKENS.plain;
  const size = { tokens: added + bytes / BYTES_PER_TOKEN, hasAttachments: false, hasLongCache: false };
  const visit = (value: unknown, field: string): void => {
    if (Array.isArray(value)) for (const inner of value) visit(inner, "");
    else if (typeof value === "object" && value !== null) {
      if (field === "fileData" || field === "file_data") size.hasAttachments = true;
      for (const key in value) visit((value as Json)[key], key);
    } else if (field === "type") size.hasAttachments ||= ATTACHMENT_TYPES.has(value);
    else if (field === "ttl") size.hasLongCache ||= value === "1h";
    else if (typeof value === "string" && ENCODED_FIELDS.has(field) && ENCODED.test(value)) {
      size.tokens -= Math.max(0, value.length / BYTES_PER_TOKEN - TOKENS_PER_IMAGE);
      size.hasAttachments = true;
    }
  };
  visit(body, "");
  return { ...size, tokens: Math.ceil(size.tokens) };
}
