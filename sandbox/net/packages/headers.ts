// What the daemon holds back from a request that it passes on, and from its answer.
import type { IncomingMessage } from "node:http";

/** The answer to a CONNECT that has succeeded. */
export const TUNNEL_OPENED = "HTTP/1.1 200 Connection Established\r\n\r\n";
/** These are about one connection, and not about the message. */
export const CONNECTION_HEADERS = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/i;
/** A request with credentials keeps only these. Others, such as X-HTTP-Method-Override, could change its meaning. */
export const DOWNLOAD_HEADERS =
  /^(accept(-encoding)?|user-agent|range|if-[\w-]+|cache-control|pragma|cargo-protocol|npm-[\w-]+)$/i;
/** These could hand the jail a login in place of the credentials. */
export const LOGIN_HEADERS = /^(set-cookie2?|authorization|authentication-info)$/i;

/** Servers disagree on where any other body ends, so the rest of it could pass for a request that nobody has judged. */
export function hasClearEnd({ headers, httpVersion }: IncomingMessage): boolean {
  const coding = headers["transfer-encoding"];
  return coding === undefined || (httpVersion === "1.1" && coding.toLowerCase() === "chunked");
}
