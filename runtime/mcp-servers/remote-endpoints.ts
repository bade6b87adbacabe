import { tmpdir } from "node:os";
import type { RemoteEndpoint } from "../../sandbox/mcp-client/remote/endpoint.ts";
import { isHttpUrl } from "../base/validation.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { McpLogins } from "../mcp-logins/logins.ts";
import type { ServerLogin } from "../mcp-logins/server-login.ts";
import type { LoginSettings } from "../mcp-logins/settings.ts";
import { projectFolderOf } from "./project.ts";
import { expand, expandValues } from "./variables.ts";

type Endpoint = RemoteEndpoint & { login: ServerLogin | undefined };

function addressOf(field: string, written: string, workspace?: string): string {
  const url = expand(written, workspace);
  // The message leaves out what was filled in, which may hold a key.
  if (!isHttpUrl(url)) throw new Error(`its ${field}, ${written}, does not come to an http or https address`);
  return url;
}

function loginSettingsOf(server: string, url: URL, { oauth }: ServerConfig): LoginSettings {
  const filled = (text: string | undefined): string | undefined => (text && expand(text)) || undefined;
  return {
    server,
    url,
    grant: oauth?.grant ?? "authorization_code",
    auth_method: oauth?.auth_method,
    callback_port: oauth?.callback_port,
    client_id: filled(oauth?.client_id),
    client_secret: filled(oauth?.client_secret),
    private_key_file: filled(oauth?.private_key_file),
    scope: filled(oauth?.scope),
    issuer: oauth?.issuer && addressOf("oauth.issuer", oauth.issuer),
  };
}

/** For each remote server, what all connections to it share. */
export class RemoteEndpoints {
  readonly #logins: McpLogins;
  readonly #byConfig = new WeakMap<ServerConfig, Endpoint>();

  constructor(logins: McpLogins) {
    this.#logins = logins;
  }

  /** Throws if the settings use a variable that is not set. */
  of(server: string, config: ServerConfig): Endpoint {
    const endpoint = this.#byConfig.get(config) ?? this.#make(server, config);
    this.#byConfig.set(config, endpoint);
    return endpoint;
  }

  /** Why the user has to log in to the server, if so. */
  loginNeedOf(config: ServerConfig): string | undefined {
    return this.#byConfig.get(config)?.login?.need;
  }

  #make(server: string, config: ServerConfig): Endpoint {
    // A remote server is not told of a plan's folder.
    const workspace = projectFolderOf(config) ?? tmpdir();
    const url = new URL(addressOf("url", config.url ?? "", workspace));
    const headers = expandValues(config.headers, workspace);
    const hasOwnKey = Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
    const login =
      hasOwnKey && !config.oauth ? undefined : this.#logins.open(loginSettingsOf(server, url, config));
    return { url, headers, transport: config.transport, revision: config.revision, login, pausedUntil_ms: 0 };
  }
}
