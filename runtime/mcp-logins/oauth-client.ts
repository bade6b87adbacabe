// What a login and a renewal have in common. This file loads the SDK.
import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import {
  type AddClientAuthentication,
  createPrivateKeyJwtAuth,
  type FetchLike,
  type OAuthClientInformationMixed,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import { authorizationFetch, type NamedAddresses } from "../../sandbox/net/authorization-fetch.ts";
import type { Tokens } from "../store/tables/mcp-logins.ts";
import type { LoginSettings } from "./settings.ts";

/** A token is renewed this long before its end, or halfway through a short life. */
const RENEW_AHEAD_MS = 60_000;
/** By a key's curve, or else its type. */
const ALGORITHMS: Record<string, string> = {
  rsa: "RS256",
  prime256v1: "ES256",
  secp384r1: "ES384",
  secp521r1: "ES512",
};

export const namedIn = ({ url, issuer }: LoginSettings): NamedAddresses => ({
  server: url,
  issuer: issuer === undefined ? undefined : new URL(issuer),
});

export const fetchFor = (settings: LoginSettings): FetchLike => authorizationFetch(namedIn(settings));

export function configuredClient({
  client_id,
  client_secret,
  auth_method,
}: LoginSettings): OAuthClientInformationMixed | undefined {
  const client = { client_secret, token_endpoint_auth_method: auth_method };
  return client_id === undefined ? undefined : { ...client, client_id };
}

/** For a client that signs with a key. */
export function signerOf({
  client_id,
  private_key_file,
}: LoginSettings): AddClientAuthentication | undefined {
  if (client_id === undefined || private_key_file === undefined) return undefined;
  try {
    const key = createPrivateKey(readFileSync(private_key_file));
    const alg = ALGORITHMS[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ""];
    if (!alg) throw new Error("another kind of key");
    const privateKey = String(key.export({ type: "pkcs8", format: "pem" }));
    return createPrivateKeyJwtAuth({ issuer: client_id, subject: client_id, privateKey, alg });
  } catch {
    throw new Error(`oauth.private_key_file, ${private_key_file}, is no readable RSA or EC key in PEM`);
  }
}

export const clientCredentialsRequest = (scope: string | undefined): URLSearchParams =>
  new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) });

export function tokensOf({ access_token, refresh_token, expires_in }: OAuthTokens): Tokens {
  // The error for a bad header would quote it.
  if (!/^[!-~]+$/.test(access_token)) throw new Error("the token that was given cannot be sent in a header");
  const life_ms = (expires_in ?? 0) * 1000;
  const expires_ms = Date.now() + life_ms;
  const renew_ms = expires_ms - Math.min(RENEW_AHEAD_MS, life_ms / 2);
  return { access_token, refresh_token, times: life_ms > 0 ? { renew_ms, expires_ms } : undefined };
}
