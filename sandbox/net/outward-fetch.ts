import type { Socket } from "node:net";
import type { Dispatcher } from "undici";
import { CodedError } from "../base/coded-error.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { firstError } from "./connecting.ts";
import { addressed, openSocket, proxyFor } from "./outward-socket.ts";

/** There was no connection, so no byte of the request has left. */
export class NotConnected extends CodedError {
  static from(error: unknown): NotConnected {
    const { code, message } = Object(firstError(error));
    return new NotConnected(code ?? "no connection", message);
  }
}

const open = async (origin: URL): Promise<Socket> =>
  openSocket(origin, { upstream: proxyFor(origin) }, AbortSignal.timeout(SANDBOX_LIMITS.proxy_connect_ms));

async function newDispatcher(): Promise<Dispatcher> {
  // Imported at first use, so that the daemon starts sooner.
  const { Agent } = (await import("undici")).default;
  const agent = new Agent({
    connect: ({ protocol, host }, done) =>
      open(new URL(`${protocol}//${host}`)).then(
        (socket) => done(null, socket),
        (error) => done(NotConnected.from(error), null),
      ),
    // undici would give up after five minutes, whatever time the caller has.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return agent.compose((dispatch) => (request, handler) => {
    const url = new URL(`${request.origin}${request.path}`);
    const { path, headers } = addressed(url, { upstream: proxyFor(url) });
    return dispatch({ ...request, path, headers: { ...(request.headers as object), ...headers } }, handler);
  });
}

let dispatcher: Promise<Dispatcher> | undefined;

/**
 * `fetch` for an address that the operator has named, through the user's proxy if there is one.
 * It follows no redirect, and its only time limit is the caller's signal.
 */
export async function outwardFetch(url: string | URL, init: RequestInit): Promise<Response> {
  try {
    proxyFor(new URL(url));
  } catch (error) {
    throw NotConnected.from(error);
  }
  dispatcher ??= newDispatcher();
  const options = { ...init, redirect: "manual", dispatcher: await dispatcher };
  return fetch(url, options as RequestInit).catch((error: Error) => {
    throw error.cause instanceof NotConnected ? error.cause : error;
  });
}
