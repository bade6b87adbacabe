import { resolve } from "node:path";
import type { Mount } from "../../sandbox/contract/mount.ts";
import type { Endpoint, McpConnection, McpConnectionEvents } from "../../sandbox/mcp-client/connection.ts";
import type { ProgramStarter } from "../../sandbox/process/launcher.ts";
import type { TemporaryJail } from "../../sandbox/process/temporary-jail.ts";
import type { Config } from "../config/config.ts";
import type { Machine } from "../config/machine.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import { kindOf } from "./command-line.ts";
import { launchSpecOf } from "./program.ts";
import { projectFolderOf } from "./project.ts";
import type { RemoteEndpoints } from "./remote-endpoints.ts";

/** Where a server's program runs. */
export interface ServerPlace {
  name: string;
  /** Whether it is only asked for its tools. */
  isListing: boolean;
  /** Undefined for a server that runs in no jail, or is remote. */
  jail: ProgramStarter | undefined;
  mount: Mount | undefined;
  /** The plan's workspace, if the server is shown the user's copy of it in place of a mount. */
  workspace?: string | undefined;
  /** See `WorkspaceTerms`. */
  user_copy?: string | undefined;
}

interface ConnectorParts {
  machine: Machine;
  remotes: RemoteEndpoints;
  config: Config;
  /** The Toolward home. */
  home: string;
  /** Toolward's own, which servers are told. */
  version: string;
}

/** Starts a configured server, or reaches a remote one, and opens a connection to it. */
export class Connector {
  readonly remotes: RemoteEndpoints;
  readonly #parts: ConnectorParts;

  constructor(parts: ConnectorParts) {
    this.remotes = parts.remotes;
    this.#parts = parts;
  }

  /** Why the server can never start on this machine, if it cannot. */
  obstacleTo({ command, jail }: ServerConfig): string | undefined {
    const noJail = this.#parts.machine.jail;
    return command && jail && typeof noJail === "string"
      ? `it needs a jail, or \`jail: false\`. ${noJail}`
      : undefined;
  }

  /** For a server that is only asked for its tools. */
  openTemporaryJail(): Promise<TemporaryJail> {
    return this.#parts.machine.openTemporaryJail();
  }

  async connect(
    server: ServerConfig,
    place: ServerPlace,
    events: McpConnectionEvents,
    signal: AbortSignal,
  ): Promise<McpConnection> {
    const endpoint = server.url
      ? this.remotes.of(place.name, server)
      : await this.#stdioEndpoint(server, place, signal);
    // Loaded at first use, since the SDK is large and most daemons gate no server.
    const { McpConnection } = await import("../../sandbox/mcp-client/connection.ts");
    signal.throwIfAborted();
    return McpConnection.open(endpoint, this.#parts.version, events, signal);
  }

  async #stdioEndpoint(server: ServerConfig, place: ServerPlace, signal: AbortSignal): Promise<Endpoint> {
    const { name, isListing, jail, mount, user_copy } = place;
    const { launcher, unconfined } = this.#parts.machine;
    const unmounted = mount ? undefined : (place.workspace ?? projectFolderOf(server));
    const workspace = unmounted ?? (server.jail ? launcher : unconfined).workspacePath(mount);
    if (server.jail && !jail) throw new Error("it was given no jail");
    const spec = await launchSpecOf(
      server,
      { name, isListing, workspace, mount, user_copy, home: this.#parts.home },
      signal,
    );
    // Some servers put the roots in place of the folders that they were given.
    const namesFolder =
      server.args.some((arg) => /\$\{workspace\}/.test(arg)) ||
      spec.argv.slice(1).some((arg) => kindOf(resolve(spec.cwd, arg)) === "folder");
    const hasRoots = server.roots ?? (server.workspace !== "none" && !namesFolder);
    const roots = hasRoots ? (mount || place.workspace ? [workspace] : []) : undefined;
    const { memory_mb } = this.#parts.config.jail;
    return { start: () => (jail ?? unconfined).start(spec), memory_mb, roots };
  }
}
