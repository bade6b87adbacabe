import type { Statement } from "better-sqlite3";
import type { Committer } from "../engine/committer.ts";

/** An MCP server's tool, as the operator accepted it and as the server offers it now. Both are JSON with sorted keys. */
export interface Pin {
  server: string;
  name: string;
  accepted: string;
  offered: string | null;
}

export class PinTable {
  readonly #committer: Committer;
  readonly #put: Statement;
  readonly #of: Statement<[string], Pin>;

  constructor(committer: Committer) {
    this.#committer = committer;
    this.#put = committer.db.prepare("REPLACE INTO mcp_tools VALUES (@server, @name, @accepted, @offered)");
    this.#of = committer.db.prepare("SELECT * FROM mcp_tools WHERE server = ? ORDER BY name");
  }

  of(server: string): Pin[] {
    return this.#of.all(server);
  }

  put(pin: Pin): void {
    this.#committer.write(this.#put, pin);
  }
}
