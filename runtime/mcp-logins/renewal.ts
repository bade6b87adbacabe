import {
  type FetchLike,
  fetchToken,
  type OAuthClientProvider,
  OAuthError,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import type { McpLogin, Tokens } from "../store/tables/mcp-logins.ts";
import { clientCredentialsRequest, configuredClient, fetchFor, signerOf, tokensOf } from "./oauth-client.ts";
import type { LoginSettings } from "./settings.ts";

/** The statuses with which an authorization server refuses a grant. Some do so with 200. */
const REFUSING_STATUSES = [200, 400, 401];
const PASSING_ERRORS = ["server_error", "temporarily_unavailable", "too_many_requests", "slow_down"];

/**
 * Gets new tokens, or undefined if the authorization server refuses for good.
 * What it throws holds none of that server's words, which may echo a token.
 */
export async function renewTokens(login: McpLogin, settings: LoginSettings): Promise<Tokens | undefined> {
  const { authorization_server, metadata, resource, scope } = login;
  const clientInformation = configuredClient(settings) ?? login.registered_client;
  const refreshToken = login.tokens?.refresh_token;
  if (!clientInformation) return undefined;
  const addClientAuthentication = signerOf(settings);
  let status = 0;
  const fetchFn: FetchLike = async (url, init) => {
    const response = await fetchFor(settings)(url, init);
    status = response.status;
    return response;
  };
  const shared = { metadata, resource, fetchFn };
  const asClient = {
    clientMetadata: {},
    clientInformation: () => clientInformation,
    prepareTokenRequest: clientCredentialsRequest,
    addClientAuthentication,
  } as unknown as OAuthClientProvider;
  try {
    return tokensOf(
      await (refreshToken && settings.grant === "authorization_code"
        ? refreshAuthorization(authorization_server, {
            ...shared,
            clientInformation,
            refreshToken,
            addClientAuthentication,
          })
        : fetchToken(asClient, authorization_server, { ...shared, scope })),
    );
  } catch (error) {
    const isLasting = error instanceof OAuthError && !PASSING_ERRORS.includes(error.code);
    if (isLasting && REFUSING_STATUSES.includes(status)) return undefined;
    // A TypeError is from our own `fetch`.
    throw new Error(
      error instanceof TypeError
        ? error.message
        : `the authorization server answered ${status}, with no token`,
    );
  }
}
