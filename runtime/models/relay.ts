// A provider's answer on its way to the client, without the key.
import { once } from "node:events";
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import { firstError } from "../../sandbox/net/connecting.ts";
import { readBounded } from "../../sandbox/net/exchange.ts";
import { CONNECTION_HEADERS, LOGIN_HEADERS } from "../../sandbox/net/packages/headers.ts";
import { type NamedValue, StreamScrubber, scrub, scrubBytes } from "../../sandbox/net/scrub.ts";
import { messageOf } from "../base/errors.ts";
import { ModelError } from "./model-error.ts";
import type { Provider } from "./providers.ts";
import type { ReplyMeter } from "./reply-meter.ts";

/** A local server takes any word as its key. To scrub such a word would garble replies. */
const SHORTEST_KEY = 12;
/** Without a length the client cannot see the reply end before its charge is on disk. */
const DROPPED_HEADERS = /^(content-(length|encoding)|transfer-encoding|alt-svc|access-control-.*)$/;

const DECODERS = new Map<string, () => Transform>([
  ["gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
  ["zstd", zlib.createZstdDecompress],
]);

const secretsOf = ({ name, key }: Provider): NamedValue[] =>
  key.length < SHORTEST_KEY ? [] : [{ name, value: key }];

export const isSuccess = ({ statusCode = 0 }: IncomingMessage): boolean =>
  statusCode >= 200 && statusCode < 300;

/** A failure between Toolward and the provider. */
export function badGateway(provider: Provider, what: string, cause: unknown): ModelError {
  const why = messageOf(firstError(cause));
  const message = `${provider.name} at ${new URL(provider.url).host} ${what}: ${why}.`;
  return new ModelError(502, "provider_error", scrub(message, secretsOf(provider)));
}

function bodyOf(answer: IncomingMessage): Readable {
  const coding = answer.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (coding === "identity") return answer;
  const decoder = DECODERS.get(coding);
  if (decoder) return pipeline(answer, decoder(), () => {});
  answer.destroy();
  throw new Error("its encoding is not known");
}

function headersOf({ headers }: IncomingMessage, clean: (text: string) => string): OutgoingHttpHeaders {
  const isPassed = (name: string): boolean =>
    ![DROPPED_HEADERS, CONNECTION_HEADERS, LOGIN_HEADERS].some((pattern) => pattern.test(name));
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) => (isPassed(name) ? [[name, clean(`${value}`)]] : [])),
  );
}

/** Writes an answer that is no success, and leaves the response open. A redirect throws: neither the key nor the token may follow it. */
export async function relayRefusal(
  provider: Provider,
  answer: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { statusCode = 0 } = answer;
  const secrets = secretsOf(provider);
  const body = scrubBytes(await readBounded(bodyOf(answer)), secrets);
  if (statusCode < 400)
    throw new Error(`it is a redirect (${statusCode}), so the provider's url must be corrected`);
  response
    .writeHead(
      statusCode,
      headersOf(answer, (text) => scrub(text, secrets)),
    )
    .write(body);
}

/** Writes a reply chunk by chunk, as fast as the client reads until `signal` aborts, and leaves the response open. */
export async function relayReply(
  provider: Provider,
  answer: IncomingMessage,
  response: ServerResponse,
  signal: AbortSignal,
  meter?: ReplyMeter,
): Promise<void> {
  const [secret] = secretsOf(provider);
  const scrubber = secret && new StreamScrubber(secret);
  const clean = (text: string): string =>
    secret && text.includes(secret.value) ? scrub(text, [secret]) : text;
  const write = (bytes: Buffer): boolean => response.write(scrubber?.push(bytes) ?? bytes);
  const body = bodyOf(answer);
  meter?.begin(answer.headers["content-type"]);
  response.writeHead(answer.statusCode ?? 200, headersOf(answer, clean));
  if (body.readableLength === 0) response.flushHeaders();
  for await (const chunk of body)
    if (!write(meter?.push(chunk) ?? chunk)) await once(response, "drain", { signal }).catch(() => {});
  if (meter) write(meter.end());
  if (scrubber) response.write(scrubber.rest);
}
