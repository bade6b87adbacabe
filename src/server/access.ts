// Decides whether an HTTP request or a WebSocket handshake is let in, and whose it is.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { sha256 } from "../../runtime/base/ids.ts";
import type { SessionTable } from "../../runtime/store/tables/sessions.ts";

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/**
 * Any web page can make a browser connect to loopback. The Origin check stops other sites' pages, and the
 * Host check stops a site whose DNS name has been pointed at loopback.
 */
export function assertLocal({ headers, socket }: IncomingMessage): void {
  const hosts = ["127.0.0.1", "localhost"].map((name) => `${name}:${socket.localPort}`);
  if (!hosts.includes(headers.host?.toLowerCase() ?? ""))
    throw new HttpError(403, `The Host header must be ${hosts.join(" or ")}.`);
  if (headers.origin !== undefined && !hosts.some((host) => headers.origin === `http://${host}`)) {
    throw new HttpError(403, "Pages from other origins may not connect.");
  }
}

export const bearerTokenIn = ({ authorization = "" }: IncomingHttpHeaders): string | undefined =>
  /^Bearer +(\S+)$/i.exec(authorization)?.[1];

/** Returns the session whose token a request bears, or undefined for the operator's. Throws for any other. */
export type Authenticate = (request: IncomingMessage, token?: string) => string | undefined;

export function authenticator(sessions: SessionTable, operatorHash: string): Authenticate {
  return (request, token = bearerTokenIn(request.headers)) => {
    if (!token) throw new HttpError(401, "Send the header Authorization: Bearer TOKEN.");
    // Hashes are compared, so that the time of the comparison reveals nothing about the token.
    const hash = sha256(token);
    if (hash === operatorHash) return undefined;
    const session = sessions.findByToken(hash);
    if (session?.state !== "active")
      throw new HttpError(401, session ? "This session is revoked." : "This token is not known.");
    return session.id;
  };
}
