// Sends a jail's plain HTTP request on. Each has a connection of its own on both sides, so only the head of an
// answer has to be read, and its body is copied as it comes.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { Transform } from "node:stream";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { registryAuthorization } from "../packages/credentials.ts";
import { CONNECTION_HEADERS, DOWNLOAD_HEADERS, LOGIN_HEADERS } from "../packages/headers.ts";
import { ProxyError } from "./proxy-error.ts";
import type { Route } from "./route.ts";
import { copy } from "./splice.ts";

const HEAD_END = /\r?\n\r?\n/;
const INTERIM_STATUS = /^\S+ 1\d\d\b/;

const nameOf = (line: string): string => (line.split(":", 1)[0] ?? "").trim().toLowerCase();
const headOf = (lines: string[]): Buffer => Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1");

/** The address decides the `host` header, since another could reach another site at an allowed address. */
function headersSentOn({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders
    .flatMap((name, index) => (index % 2 === 0 ? `${name}: ${rawHeaders[index + 1]}` : []))
    .filter((line) => !CONNECTION_HEADERS.test(nameOf(line)) && nameOf(line) !== "host");
}

function requestHead(
  { method, httpVersion }: IncomingMessage,
  url: URL,
  origin: string,
  headers: string[],
): Buffer {
  const version = httpVersion === "1.0" ? httpVersion : "1.1";
  return headOf([
    `${method} ${origin}${url.pathname}${url.search} HTTP/${version}`,
    `Host: ${url.host}`,
    ...headers,
  ]);
}

/** The head of a request to switch protocols, as the target gets it. */
export function upgradeHead(incoming: IncomingMessage, url: URL): Buffer {
  const own = ["Connection: Upgrade", `Upgrade: ${incoming.headers.upgrade}`];
  return requestHead(incoming, url, "", [...own, ...headersSentOn(incoming)]);
}

/** Node has taken a request's chunks apart, and its header still announces them. */
const inChunks = (): Transform =>
  new Transform({
    transform: (chunk: Buffer, _, done) =>
      done(
        null,
        Buffer.concat([Buffer.from(`${chunk.length.toString(16)}\r\n`), chunk, Buffer.from("\r\n")]),
      ),
    flush: (done) => done(null, "0\r\n\r\n"),
  });

/** The lines of an answer's final head, and the first bytes of its body. */
async function readHead(far: Socket): Promise<{ lines: string[]; rest: Buffer }> {
  let text = "";
  for await (const chunk of far.iterator({ destroyOnReturn: false })) {
    text += (chunk as Buffer).toString("latin1");
    for (let end = HEAD_END.exec(text); end; end = HEAD_END.exec(text)) {
      const head = text.slice(0, end.index);
      text = text.slice(end.index + end[0].length);
      if (!INTERIM_STATUS.test(head))
        return { lines: head.split(/\r?\n(?![ \t])/), rest: Buffer.from(text, "latin1") };
    }
    if (text.length > SANDBOX_LIMITS.proxy_head_bytes) throw new Error("its headers are too long");
  }
  throw new Error("it closed the connection");
}

/** Resolves when the answer has begun to pass back. */
export async function forward(incoming: IncomingMessage, url: URL, route: Route): Promise<void> {
  const { socket: client, method = "GET" } = incoming;
  const authorization = route.isInJail ? undefined : registryAuthorization(method, url);
  const own = headersSentOn(incoming);
  const headers = [
    ...(authorization
      ? [`Authorization: ${authorization}`, ...own.filter((line) => DOWNLOAD_HEADERS.test(nameOf(line)))]
      : own),
    ...Object.entries(route.upstream?.headers ?? {}).map((pair) => pair.join(": ")),
    "Connection: close",
  ];
  if (headers.some((line) => /[\r\n]/.test(line)))
    throw new ProxyError(502, "the user's credentials hold a line break.");
  const far = await route.openFirstHop();
  if (client.destroyed) far.destroy();
  client.on("close", () => far.destroy());
  far.write(requestHead(incoming, url, route.upstream ? url.origin : "", headers));
  // With credentials no body is sent: it could carry a second request, to which the registry might apply them.
  if (authorization) incoming.resume();
  else
    (incoming.headers["transfer-encoding"] ? incoming.pipe(inChunks()) : incoming).pipe(far, { end: false });

  const { lines, rest } = await readHead(far).catch(({ code, message }) => {
    far.destroy();
    throw new ProxyError(502, `${url.host} gave no answer (${code ?? message}).`);
  });
  const passed = lines.filter(
    (line) => !CONNECTION_HEADERS.test(nameOf(line)) && !(authorization && LOGIN_HEADERS.test(nameOf(line))),
  );
  client.write(Buffer.concat([headOf([...passed, "Connection: close"]), rest]));
  copy(far, client);
}
