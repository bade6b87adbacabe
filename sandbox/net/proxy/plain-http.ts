// Sends a jail's plain HTTP requests on, each over a connection of its own.
import { once } from "node:events";
import { type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { registryAuthorization } from "../packages/credentials.ts";
import { ProxyError } from "./proxy-error.ts";
import type { Route } from "./route.ts";

/** These are about one connection, and not about the message. */
const CONNECTION_HEADERS = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/i;
/** A request with the user's credentials keeps only these. Others could change its meaning. */
const DOWNLOAD_HEADERS =
  /^(accept(-encoding)?|user-agent|range|if-[\w-]+|cache-control|pragma|cargo-protocol|npm-[\w-]+)$/i;
/** These could hand the jail a login in place of the credentials. */
const LOGIN_HEADERS = /^(set-cookie2?|authorization|authentication-info)$/i;

/** The headers that pass, as names and values in turn, and in their own spelling. */
function headersWhere({ rawHeaders }: IncomingMessage, passes: (name: string) => boolean): string[] {
  return rawHeaders.filter((_, index) => passes(rawHeaders[index - (index % 2)] ?? ""));
}

/** The address decides the `host` header, since another could reach another site at an allowed address. */
const isSentOn = (name: string): boolean => !CONNECTION_HEADERS.test(name) && name.toLowerCase() !== "host";

/** The head of a request to switch protocols, as the target gets it. */
export function upgradeHead(incoming: IncomingMessage, url: URL): Buffer {
  const { upgrade = "" }: IncomingHttpHeaders = incoming.headers;
  const headers = [
    "Host",
    url.host,
    "Connection",
    "Upgrade",
    "Upgrade",
    upgrade,
    ...headersWhere(incoming, isSentOn),
  ];
  const lines = headers.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  return Buffer.from(
    `${incoming.method} ${url.pathname}${url.search} HTTP/1.1\r\n${lines.join("")}\r\n`,
    "latin1",
  );
}

/** Resolves when the whole answer has been passed back. */
export async function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  url: URL,
  route: Route,
): Promise<void> {
  const { method = "GET" } = incoming;
  const authorization = registryAuthorization(method, url);
  const own = authorization
    ? ["Authorization", authorization, ...headersWhere(incoming, (name) => DOWNLOAD_HEADERS.test(name))]
    : headersWhere(incoming, isSentOn);
  const socket = await route.openFirstHop();
  const giveUp = (): void => void socket.destroy();
  incoming.socket.on("close", giveUp);
  try {
    const outgoing = request({
      method,
      path: (route.upstream ? url.origin : "") + url.pathname + url.search,
      headers: ["Host", url.host, ...own, ...Object.entries(route.upstream?.headers ?? {}).flat()],
      createConnection: () => socket,
    }).on("error", () => {});
    // A body could carry a second request, to which the registry might apply the same credentials.
    if (authorization) outgoing.end();
    else incoming.pipe(outgoing);
    const [answer] = (await once(outgoing, "response").catch(({ code }) => {
      throw new ProxyError(502, `${url.host} gave no answer (${code}).`);
    })) as [IncomingMessage];
    const isPassedBack = (name: string): boolean =>
      !CONNECTION_HEADERS.test(name) &&
      !/^transfer-encoding$/i.test(name) &&
      !(authorization && LOGIN_HEADERS.test(name));
    response.writeHead(answer.statusCode ?? 502, answer.statusMessage, headersWhere(answer, isPassedBack));
    await pipeline(answer, response);
  } finally {
    incoming.socket.off("close", giveUp);
    giveUp();
    incoming.unpipe().resume();
  }
}
