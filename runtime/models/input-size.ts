// Estimates a request's input from its body, in any API.
import type { JsonObject } from "../base/json.ts";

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
/** For a PDF, sound or video, in base64. */
const MEDIA_BYTES_PER_TOKEN = 30;

/** The fields that lead to an attachment. Anywhere else, as in a tool's input, the model reads base64 as text. */
const CONTENT_LISTS = /^(messages|content|contents|parts|input|output)$/;
const CONTENT_OBJECTS = /^(source|image_url|file|inline_?data|function_?response)$/i;
const ATTACHMENT_TYPES = /^(url|file|image_url|input_file|input_image|item_reference)$/;

/** The media type of a field's value, if that is an encoded attachment. */
function mediaTypeOf(holder: JsonObject, field: string, value: string): string | undefined {
  if (field === "url" || field === "image_url" || field === "file_data")
    return /^data:([\w/+.-]+);base64,/.exec(value)?.[1];
  const type = holder.type === "base64" ? holder.media_type : (holder.mimeType ?? holder.mime_type);
  return field === "data" && holder.type !== "text" && typeof type === "string" ? type : undefined;
}

function tokensOf(mediaType: string, bytes: number): number {
  if (mediaType.startsWith("image/")) return TOKENS_PER_IMAGE;
  const isMedia = /^(application\/pdf$|audio\/|video\/)/.test(mediaType);
  return isMedia ? TOKENS_PER_IMAGE + bytes / MEDIA_BYTES_PER_TOKEN : Infinity;
}

export function inputSizeOf(body: JsonObject, bytes: number): InputSize {
  const added = body.tools ? ADDED_TOKENS.withTools : ADDED_TOKENS.plain;
  const size = { tokens: added + bytes / BYTES_PER_TOKEN, hasAttachments: false, hasLongCache: false };
  const visitText = (holder: JsonObject, field: string, value: string): void => {
    const mediaType = mediaTypeOf(holder, field, value);
    if (mediaType)
      size.tokens -= Math.max(0, value.length / BYTES_PER_TOKEN - tokensOf(mediaType, value.length));
    if (mediaType || (field === "type" && ATTACHMENT_TYPES.test(value))) size.hasAttachments = true;
  };
  const visit = (holder: unknown, isContent: boolean): void => {
    if (typeof holder !== "object" || holder === null) return;
    if (Array.isArray(holder)) for (const inner of holder) visit(inner, isContent);
    else
      for (const field in holder) {
        const value = (holder as JsonObject)[field];
        if (field === "ttl" && value === "1h") size.hasLongCache = true;
        if (isContent && (field === "fileData" || field === "file_data")) size.hasAttachments = true;
        if (typeof value === "object")
          visit(value, isContent && (Array.isArray(value) ? CONTENT_LISTS : CONTENT_OBJECTS).test(field));
        else if (isContent && typeof value === "string") visitText(holder as JsonObject, field, value);
      }
  };
  visit(body, true);
  return { ...size, tokens: Math.ceil(size.tokens) };
}
