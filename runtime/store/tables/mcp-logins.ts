import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";
import { writeErasing } from "../engine/write-erasing.ts";

export interface Tokens {
  access_token: string;
  refresh_token: string | undefined;
  /** When to renew, and when the access token ends. Undefined if its lifetime is not known. */
  times: { renew_ms: number; expires_ms: number } | undefined;
}

/** All that a renewal needs is kept from the login, so that the server cannot later send it elsewhere. */
export interface McpLogin {
  authorization_server: string;
  metadata: AuthorizationServerMetadata | undefined;
  resource: string | undefined;
  resource_metadata_url: string | undefined;
  /** Undefined for a client that the config names. */
  registered_client: OAuthClientInformationMixed | undefined;
  scope: string | undefined;
  /** Undefined once the authorization server has refused to renew them. */
  tokens: Tokens | undefined;
}

export class McpLoginTable {
  readonly #committer: Committer;
  readonly #get: Statement<[string], { binding: string; login: string }>;
  readonly #put: Statement;
  readonly #remove: Statement;

  constructor(committer: Committer) {
    const { db } = committer;
    this.#committer = committer;
    this.#get = db.prepare("SELECT binding, login FROM mcp_logins WHERE server = ?");
    this.#put = db.prepare("REPLACE INTO mcp_logins VALUES (@server, @binding, @login)");
    this.#remove = db.prepare("DELETE FROM mcp_logins WHERE server = ?");
  }

  has(server: string): boolean {
    return this.#get.get(server) !== undefined;
  }

  get(server: string, binding: string): McpLogin | undefined {
    const row = this.#get.get(server);
    return row?.binding === binding ? JSON.parse(row.login) : undefined;
  }

  put(server: string, binding: string, login: McpLogin): void {
    writeErasing(this.#committer, this.#put, { server, binding, login: JSON.stringify(login) });
  }

  remove(server: string): void {
    writeErasing(this.#committer, this.#remove, server);
  }
}
