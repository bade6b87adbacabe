// Reads the HTTP requests of one connection from a jail, and sends them on to one registry.
import {
  type Agent,
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from "node:http";
import { type Duplex, pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { agentOpening } from "../connecting.ts";
import { targetOf } from "../hosts.ts";
import type { Authority } from "./authority.ts";
import { CONNECTION_HEADERS, DOWNLOAD_HEADERS, hasClearEnd, LOGIN_HEADERS } from "./headers.ts";
import { secured } from "./trusting-tls.ts";

export interface RegistryRelay {
  /** Every request goes here, whatever host it names. */
  origin: URL;
  /** Signs the certificate that the jail sees. Undefined for plain HTTP. */
  authority: Promise<Authority> | undefined;
  connect(): Promise<Duplex>;
  authorize(method: string, url: URL): string | undefined;
}

/** Keeps one connection to the registry, and opens it again when the registry has closed it. */
function agentFor(client: Duplex, { origin, connect }: RegistryRelay): Agent {
  async function open(): Promise<Duplex> {
    const socket = await connect();
    if (!client.destroyed)
      return origin.protocol === "https:" ? secured(socket, targetOf(origin).host) : socket;
    // An agent that has been destroyed would still keep a connection that arrives later.
    socket.destroy();
    throw new Error("the client has gone");
  }
  return agentOpening(open, { maxSockets: 1 });
}

const headersWhere = (headers: IncomingHttpHeaders, isKept: (name: string) => boolean): IncomingHttpHeaders =>
  Object.fromEntries(
    Object.entries(headers).filter(([name]) => !CONNECTION_HEADERS.test(name) && isKept(name)),
  );

function forward(
  relay: RegistryRelay,
  agent: Agent,
  incoming: IncomingMessage,
  response: ServerResponse,
): void {
  if (!hasClearEnd(incoming)) throw new Error("its body has no clear end");
  const { method = "GET", url: written = "" } = incoming;
  const asked = new URL(written.startsWith("/") ? relay.origin.origin + written : written);
  const url = Object.assign(new URL(relay.origin), { pathname: asked.pathname, search: asked.search });
  const authorization = relay.authorize(method, url);
  const headers = authorization
    ? { ...headersWhere(incoming.headers, (name) => DOWNLOAD_HEADERS.test(name)), authorization }
    : headersWhere(incoming.headers, () => true);
  const outgoing = request({
    agent,
    method,
    path: url.pathname + url.search,
    headers: { ...headers, host: url.host },
  });
  const fail = ({ message }: Error): void => {
    if (response.headersSent) response.destroy();
    else
      response
        .writeHead(502, { connection: "close" })
        .end(`Toolward could not reach ${url.host}: ${message}\n`);
  };
  outgoing.on("error", fail).on("response", (answer) => {
    const isKept = (name: string): boolean =>
      name !== "transfer-encoding" && !(authorization && LOGIN_HEADERS.test(name));
    try {
      response.writeHead(answer.statusCode ?? 502, headersWhere(answer.headers, isKept));
      pipeline(answer, response, () => {});
    } catch (error) {
      outgoing.destroy();
      fail(error as Error);
    }
  });
  response.on("close", () => response.writableFinished || outgoing.destroy());
  // A body could carry a second request, to which the registry might apply the same credentials.
  if (authorization) outgoing.end();
  else incoming.pipe(outgoing);
}

/** It never rejects: a connection that fails is closed. */
export async function relayToRegistry(client: Duplex, relay: RegistryRelay): Promise<void> {
  const agent = agentFor(client, relay);
  client.on("error", () => client.destroy()).on("close", () => agent.destroy());
  let open = 0;
  const server = createServer((incoming, response) => {
    response.on("close", () => open--);
    const send = (): void => {
      try {
        forward(relay, agent, incoming, response);
      } catch {
        response.writeHead(400, { connection: "close" }).end();
      }
    };
    if (++open > SANDBOX_LIMITS.registry_requests_ahead) client.destroy();
    else if (response.socket) send();
    // A request that is sent ahead waits its turn, or it would open a connection of its own.
    else response.once("socket", send);
  });
  try {
    const secureContext = await (await relay.authority)?.contextFor(targetOf(relay.origin).host);
    if (client.destroyed) return;
    const stream = secureContext ? new TLSSocket(client, { isServer: true, secureContext }) : client;
    server.emit(
      "connection",
      stream.on("close", () => client.destroy()),
    );
    stream.resume();
  } catch {
    client.destroy();
  }
}
