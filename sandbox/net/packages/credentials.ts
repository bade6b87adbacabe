// Adds the user's credentials to a jail's requests to private registries, so that the jail never holds them.
import type { Duplex } from "node:stream";
import { showTarget, type Target, targetOf } from "../hosts.ts";
import { Authority } from "./authority.ts";
import { TUNNEL_OPENED } from "./headers.ts";
import type { Credential } from "./manager-settings.ts";
import { relayToRegistry } from "./registry-relay.ts";
import { isOnRoute } from "./routes.ts";
import { allSettings } from "./user-settings.ts";

const allCredentials = (): Credential[] => allSettings().flatMap(({ credentials }) => credentials);

/** The `authorization` header that the user's settings give to this request, if they give one. */
export function registryAuthorization(method: string, url: URL): string | undefined {
  if (method !== "GET" && method !== "HEAD") return undefined;
  const fitting = allCredentials().filter((it) => it.origin === url.origin && isOnRoute(it, url));
  return fitting.sort((a, b) => b.under.length - a.under.length)[0]?.header;
}

/** The certificate that a jail must trust for `serveWithCredentials` to work. Empty if no registry needs it. */
export async function authorityForJails(): Promise<string[]> {
  const isNeeded = allCredentials().some(({ origin }) => origin.startsWith("https:"));
  return isNeeded ? [(await Authority.get()).pem] : [];
}

/**
 * Takes over a CONNECT tunnel to a registry for which the user has credentials, and returns whether it has.
 * `connect` opens a plain connection to `target`, through the proxy's checks.
 */
export function serveWithCredentials(
  client: Duplex,
  target: Target,
  connect: () => Promise<Duplex>,
): boolean {
  const origin = allCredentials()
    .map((credential) => new URL(credential.origin))
    .find((url) => showTarget(targetOf(url)) === showTarget(target));
  const authority = origin?.protocol === "https:" ? Authority.existing : undefined;
  if (!origin || (origin.protocol === "https:" && !authority)) return false;
  client.write(TUNNEL_OPENED);
  void relayToRegistry(client, { origin, authority, connect, authorize: registryAuthorization });
  return true;
}
