import { sha256 } from "../base/ids.ts";
import type { OAuthConfig } from "../config/oauth-config.ts";

/** What the config says of a server's login, with its variables filled in. */
export interface LoginSettings extends OAuthConfig {
  server: string;
  url: URL;
}

/** A login counts only while these stay the same, so a changed `url` never gets its tokens. */
export const bindingOf = ({ url, client_id, grant, issuer }: LoginSettings): string =>
  sha256(JSON.stringify([url.href, client_id, grant, issuer]));

export const loginCommand = ({ server }: LoginSettings): string => `toolward mcp login ${server}`;
