import type { Duplex } from "node:stream";
import type { Target } from "../hosts.ts";

/** The `authorization` header that the user's settings give to this request, if they give one. */
export function registryAuthorization(_method: string, _url: URL): string | undefined {
  return undefined;
}

/**
 * Takes over a CONNECT tunnel to a registry for which the user has credentials, and returns whether it has.
 * `connect` opens a plain connection to `target`, through the proxy's checks.
 */
export function serveWithCredentials(
  _client: Duplex,
  _target: Target,
  _connect: () => Promise<Duplex>,
): boolean {
  return false;
}
