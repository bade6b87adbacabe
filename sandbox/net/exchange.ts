// One request and its response, over a connection of their own.
import { promisify } from "node:util";
import zlib from "node:zlib";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { FetchError } from "./errors.ts";
import { addressed, openSocket, type Way } from "./outward-socket.ts";

export type Header = [name: string, value: string];

export interface Hop {
  url: URL;
  method: string;
  headers: Header[];
  body: Buffer | undefined;
}

export interface HopResponse {
  status: number;
  statusText: string;
  headers: Header[];
  /** The body, already decompressed. */
  body: Buffer;
}

const inflate = promisify(zlib.inflate);
const inflateRaw = promisify(zlib.inflateRaw);

const DECODERS = new Map<string, (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ["gzip", promisify(zlib.gunzip)],
  ["x-gzip", promisify(zlib.gunzip)],
  ["br", promisify(zlib.brotliDecompress)],
  // Some servers leave out the zlib header.
  ["deflate", (bytes, options) => (bytes.readUInt8() % 16 === 8 ? inflate : inflateRaw)(bytes, options)],
]);

export function responseTooLarge(): FetchError {
  const limit = SANDBOX_LIMITS.fetch_response_bytes;
  return new FetchError("response_too_large", `the response is larger than the limit of ${limit} bytes`);
}

export const valuesOf = (headers: Header[], name: string): string[] =>
  headers.filter(([key]) => key === name).map(([, value]) => value);

/**
 * Sends one request, without a DNS lookup. The body is read only if `wantsBody` says so. `onConnected` is
 * called before any byte of the request leaves.
 */
export async function exchange(
  { url, method, headers, body }: Hop,
  way: Required<Way>,
  signal: AbortSignal,
  wantsBody: (head: Omit<HopResponse, "body">) => boolean,
  onConnected?: () => void,
): Promise<HopResponse> {
  // Imported at first use, so that the daemon starts sooner.
  const { Client } = (await import("undici")).default;
  signal.throwIfAborted();
  // undici's own timeouts are off, because `signal` already carries the time limit.
  const client = new Client(url.origin, {
    connect: (_, done) =>
      openSocket(url, way, signal).then(
        (socket) => done(null, socket),
        (error) => done(error, null),
      ),
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  client.once("connect", () => onConnected?.());
  try {
    const { path, headers: forProxy } = addressed(url, way);
    const all = [...headers, ...Object.entries(forProxy)].flat();
    const response = await client.request({ path, method, headers: all, body, signal });
    // An unread body ends with an error, which would crash the daemon without a listener.
    response.body.on("error", () => {});
    const head = {
      status: response.statusCode,
      statusText: response.statusText,
      headers: Object.entries(response.headers).flatMap(([name, values = []]) =>
        [values].flat().map((value): Header => [name, value]),
      ),
    };
    const raw = wantsBody(head) ? await readBounded(response.body) : Buffer.alloc(0);
    return { ...head, body: raw.length > 0 ? await decompress(raw, head.headers) : raw };
  } finally {
    await client.destroy();
  }
}

export async function readBounded(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > SANDBOX_LIMITS.fetch_response_bytes) throw responseTooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Throws for a body that cannot be decoded, since secrets could not be scrubbed from it. */
async function decompress(raw: Buffer, headers: Header[]): Promise<Buffer> {
  const codings = [...valuesOf(headers, "content-encoding"), ...valuesOf(headers, "transfer-encoding")]
    .flatMap((value) => value.toLowerCase().split(/\s*,\s*/))
    .filter((coding) => !["", "identity", "chunked"].includes(coding));
  const unreadable = (): FetchError =>
    new FetchError("bad_response", `the response's encoding (${codings.join(", ")}) cannot be decoded`);
  let bytes = raw;
  for (const coding of codings.toReversed()) {
    const decode = DECODERS.get(coding);
    if (!decode || codings.length > SANDBOX_LIMITS.fetch_codings) throw unreadable();
    try {
      bytes = await decode(bytes, { maxOutputLength: SANDBOX_LIMITS.fetch_response_bytes });
    } catch (error) {
      throw Object(error).code === "ERR_BUFFER_TOO_LARGE" ? responseTooLarge() : unreadable();
    }
  }
  return bytes;
}
