// Reads a request's body within its limits.

import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { quote } from "../base/errors.ts";
import { isObject, type JsonObject, parseIfJson } from "../base/json.ts";
import { LIMITS } from "../base/limits.ts";
import { isTooDeep } from "../base/validation.ts";
import { badRequest, ModelError } from "./model-error.ts";
import type { Share } from "./request-quota.ts";

const DECODERS = new Map<string, (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ["gzip", promisify(zlib.gunzip)],
  ["deflate", promisify(zlib.inflate)],
  ["br", promisify(zlib.brotliDecompress)],
  ["zstd", promisify(zlib.zstdDecompress)],
]);

const tooLarge = (limit: string): ModelError =>
  new ModelError(413, "request_too_large", `The request has more than the limit of ${limit}. Send less.`);
const tooManyBytes = (): ModelError => tooLarge(`${LIMITS.model_request_bytes} bytes`);

export async function readBody(request: IncomingMessage, share: Share): Promise<Buffer> {
  const { "content-length": declared, "content-encoding": coding = "identity" } = request.headers;
  if (Number(declared) > LIMITS.model_request_bytes) throw tooManyBytes();
  const chunks: Buffer[] = [];
  let size = 0;
  // The socket must outlive a refusal, or the client would never read it.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > LIMITS.model_request_bytes) throw tooManyBytes();
    share.addBytes(chunk.length);
    chunks.push(chunk);
  }
  const raw = Buffer.concat(chunks);
  if (coding === "identity") return raw;
  // A small body can grow to the limit before it is counted.
  const bytes = await share.inTurn(() => decoded(raw, coding));
  share.addBytes(bytes.length);
  return bytes;
}

async function decoded(raw: Buffer, coding: string): Promise<Buffer> {
  const decode = DECODERS.get(coding.toLowerCase());
  if (!decode)
    throw badRequest(`The encoding ${quote(coding)} is not one of ${[...DECODERS.keys()].join(", ")}.`);
  return decode(raw, { maxOutputLength: LIMITS.model_request_bytes }).catch(({ code }) => {
    throw code === "ERR_BUFFER_TOO_LARGE" ? tooManyBytes() : badRequest(`The body is not valid ${coding}.`);
  });
}

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** Parsing takes its time from the number of values, and other sessions wait meanwhile. */
function hasTooManyValues(bytes: Buffer): boolean {
  let left = LIMITS.model_request_values;
  // A value takes two bytes at least.
  if (bytes.length <= 2 * left) return false;
  let isInString = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === BACKSLASH) at++;
    else if (byte === QUOTE) isInString = !isInString;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE) && --left < 0) return true;
  }
  return false;
}

export function parseBody(bytes: Buffer): JsonObject {
  if (hasTooManyValues(bytes)) throw tooLarge(`${LIMITS.model_request_values} JSON values`);
  const body = parseIfJson(bytes.toString());
  if (!isObject(body))
    throw badRequest("The body is not a JSON object. Send the request as the provider's API describes it.");
  if (isTooDeep(body)) throw badRequest(`The body is nested more than ${LIMITS.json_depth} levels deep.`);
  return body;
}
