// One run of OAuth's flow, through the SDK. Nothing is stored until it has ended well.
import { randomUUID } from "node:crypto";
import {
  auth,
  discoverAuthorizationServerMetadata,
  discoverOAuthServerInfo,
  type OAuthClientInformationMixed,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import { assertMayLogInAt } from "../../sandbox/net/authorization-fetch.ts";
import type { McpLogin } from "../store/tables/mcp-logins.ts";
import {
  clientCredentialsRequest,
  configuredClient,
  fetchFor,
  namedIn,
  signerOf,
  tokensOf,
} from "./oauth-client.ts";
import type { LoginSettings } from "./settings.ts";

export interface AuthorizationRequest {
  settings: LoginSettings;
  redirect_uri: string;
  scope: string | undefined;
  resourceMetadataUrl: URL | undefined;
  /** The authorization server of the last login. */
  earlier: string | undefined;
}

/** The header comes last: servers of the Python SDK offer it, and then look for the client in the form. */
const AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"];
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

async function discover({
  settings,
  resourceMetadataUrl,
  earlier,
}: AuthorizationRequest): Promise<OAuthDiscoveryState> {
  const { url, issuer, client_secret, private_key_file } = settings;
  const fetchFn = fetchFor(settings);
  if (issuer !== undefined) {
    const authorizationServerMetadata = await discoverAuthorizationServerMetadata(issuer, { fetchFn });
    return { authorizationServerUrl: issuer, authorizationServerMetadata };
  }
  const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  const named = found.authorizationServerUrl;
  if ((client_secret ?? private_key_file) && earlier !== undefined && named !== earlier)
    throw new Error(
      `the client's secret was used at ${earlier}, and the server now names ${named}. If that is right, set oauth.issuer to it`,
    );
  return found;
}

export class Authorization {
  /** Where the user's browser has to go. Undefined for a client that logs in as itself. */
  address: URL | undefined;
  readonly state = randomUUID();
  readonly #request: AuthorizationRequest;
  #discovery: OAuthDiscoveryState;
  #registered: OAuthClientInformationMixed | undefined;
  #resource: string | undefined;
  #scope: string | undefined;
  #verifier = "";
  #tokens: OAuthTokens | undefined;

  private constructor(request: AuthorizationRequest, discovery: OAuthDiscoveryState) {
    this.#request = request;
    this.#discovery = discovery;
  }

  static async begin(request: AuthorizationRequest): Promise<Authorization> {
    const { settings } = request;
    // The tokens would travel to it.
    assertMayLogInAt(settings.url, namedIn(settings));
    const discovery = await discover(request);
    const metadata = discovery.authorizationServerMetadata;
    if (metadata && !metadata.registration_endpoint && settings.client_id === undefined)
      throw new Error(
        `${metadata.issuer} lets no client register itself. Register one there, with the redirect address http://localhost:PORT/callback, and set oauth.client_id and oauth.callback_port`,
      );
    const authorization = new Authorization(request, discovery);
    await authorization.#run({}).catch((error: unknown) => {
      if (metadata || discovery.resourceMetadata || error instanceof TypeError) throw error;
      throw new Error("it names no authorization server. If it takes a key, set that in its headers");
    });
    return authorization;
  }

  /** Takes the query of the address at which the browser has ended. */
  async finish(answer: URLSearchParams): Promise<void> {
    const authorizationCode = answer.get("code");
    if (!authorizationCode) {
      const words = [answer.get("error") ?? "no code", answer.get("error_description")].filter(Boolean);
      throw new Error(`the authorization server answered ${words.join(": ")}`);
    }
    await this.#run({ authorizationCode, iss: answer.get("iss") ?? undefined });
  }

  /** Once there are tokens. */
  get login(): McpLogin {
    if (!this.#tokens) throw new Error("the authorization server gave no token");
    return {
      authorization_server: this.#discovery.authorizationServerUrl,
      metadata: this.#discovery.authorizationServerMetadata,
      resource: this.#resource,
      resource_metadata_url: this.#request.resourceMetadataUrl?.href,
      registered_client: this.#registered,
      scope: this.#scope,
      tokens: tokensOf(this.#tokens),
    };
  }

  async #run(answer: { authorizationCode?: string; iss?: string | undefined }): Promise<void> {
    const { settings, scope, resourceMetadataUrl } = this.#request;
    const options = { serverUrl: settings.url, scope, resourceMetadataUrl, fetchFn: fetchFor(settings) };
    await auth(this.#provider(), { ...options, ...answer }).catch((error: Error) => {
      // These quote an answer that could not be read, which may hold a token.
      const isUnreadable = error instanceof SyntaxError || error.name === "ZodError";
      throw isUnreadable ? new Error("the authorization server's answer could not be read") : error;
    });
  }

  #clientMetadata(): OAuthClientMetadata {
    const { settings, redirect_uri } = this.#request;
    const offered = this.#discovery.authorizationServerMetadata?.token_endpoint_auth_methods_supported;
    return {
      client_name: "Toolward",
      redirect_uris: [redirect_uri],
      response_types: ["code"],
      grant_types:
        settings.grant === "authorization_code" ? [settings.grant, "refresh_token"] : [settings.grant],
      token_endpoint_auth_method: AUTH_METHODS.find((method) => offered?.includes(method)) ?? "none",
    };
  }

  #provider(): OAuthClientProvider {
    const { settings, redirect_uri } = this.#request;
    const isInteractive = settings.grant === "authorization_code";
    const configured = configuredClient(settings);
    return {
      sdkLogger: SILENT,
      redirectUrl: isInteractive ? redirect_uri : undefined,
      clientMetadata: this.#clientMetadata(),
      addClientAuthentication: signerOf(settings),
      state: () => this.state,
      tokens: () => undefined,
      codeVerifier: () => this.#verifier,
      discoveryState: () => this.#discovery,
      clientInformation: (context) =>
        configured ? { ...configured, issuer: context?.issuer } : this.#registered,
      saveClientInformation: (client) => {
        this.#registered = client;
      },
      saveDiscoveryState: (discovery) => {
        this.#discovery = discovery;
      },
      saveResourceUrl: (resource) => {
        this.#resource = resource;
      },
      saveCodeVerifier: (verifier) => {
        this.#verifier = verifier;
      },
      saveTokens: (tokens) => {
        this.#tokens = tokens;
      },
      prepareTokenRequest: (scope) => {
        if (isInteractive) return undefined;
        this.#scope = scope;
        return clientCredentialsRequest(scope);
      },
      redirectToAuthorization: (address) => {
        assertMayLogInAt(address, namedIn(settings));
        this.#scope = address.searchParams.get("scope") ?? undefined;
        this.address = address;
      },
    };
  }
}
