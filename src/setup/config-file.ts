// The servers in config.yaml, as they are written there.
import type { z } from "zod";
import { loadConfig } from "../../runtime/config/config.ts";
import type { serverSchema } from "../../runtime/config/mcp-server-config.ts";
import type { Home } from "../home.ts";
import { parseSettings, withSetting } from "./files/settings.ts";
import { editableText, updateFile } from "./files/user-file.ts";

export type ServerEntry = z.input<typeof serverSchema>;
export type Servers = Map<string, ServerEntry>;

/** By name, a new server's entry, or undefined for a server to remove. */
export type ServerChanges = [name: string, entry: ServerEntry | undefined][];

export class ConfigFile {
  readonly path: string;
  readonly #home: Home;

  constructor(home: Home) {
    this.#home = home;
    this.path = home.file("config.yaml");
  }

  /** A config that the daemon would refuse is refused here too, with its line. */
  servers(): Servers {
    loadConfig(this.path);
    const { mcp_servers } = parseSettings(this.path, editableText(this.path));
    return new Map(Object.entries(Object(mcp_servers)));
  }

  textWith(text: string, changes: ServerChanges): string {
    return changes.reduce(
      (edited, [name, entry]) => withSetting(this.path, edited, ["mcp_servers", name], entry),
      text,
    );
  }

  /** `decide` sees the servers as they are while the lock is held. */
  change(decide: (servers: Servers) => ServerChanges): Promise<void> {
    return updateFile(this.#home, this.path, (text) => this.textWith(text, decide(this.servers())), 0o600);
  }
}
