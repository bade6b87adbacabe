import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import type { Mount } from "../../sandbox/contract/mount.ts";
import type { Endpoint, McpConnection, McpConnectionEvents } from "../../sandbox/mcp-client/connection.ts";
import { installForNpx } from "../../sandbox/mcp-client/npx.ts";
import type { ProgramStarter } from "../../sandbox/process/launcher.ts";
import type { TemporaryJail } from "../../sandbox/process/temporary-jail.ts";
import type { Machine } from "../config/machine.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import { projectFolderOf } from "./project.ts";
import type { RemoteEndpoints } from "./remote-endpoints.ts";
import { expand, expandValues } from "./variables.ts";

/** Where a server's program runs. */
export interface ServerPlace {
  name: string;
  /** Undefined for a server that runs in no jail, or is remote. */
  jail: ProgramStarter | undefined;
  mount: Mount | undefined;
}

const statOf = (path: string) => {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
};

/** A program may lie where a jail does not look, so it is found here and shown to the jail. */
function locate(command: string, cwd: string): string {
  const candidates = command.includes("/")
    ? [resolve(cwd, command)]
    : (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, command));
  const found = candidates.find((path) => isAbsolute(path) && statOf(path)?.isFile());
  if (!found)
    throw new Error(`the command ${command} is not an absolute path, or a program on the daemon's PATH`);
  return found;
}

async function endpointOf(
  machine: Machine,
  memory_mb: number,
  server: ServerConfig,
  { name, jail, mount }: ServerPlace,
  signal: AbortSignal,
): Promise<Endpoint> {
  const launcher = server.jail ? machine.launcher : machine.unconfined;
  const project = projectFolderOf(server);
  const workspace = mount || !project ? launcher.workspacePath(mount) : project;
  const cwd = resolve(project ?? workspace, expand(server.cwd ?? ".", workspace));
  const command = expand(server.command ?? "", workspace);
  const args = server.args.map((arg) => expand(arg, workspace));
  const installed =
    basename(command) === "npx" ? await installForNpx(args, cacheFolder("npx"), signal) : undefined;
  // The daemon's own Node is known to be there, and new enough.
  const argv = installed?.argv ?? [command === "node" ? process.execPath : locate(command, cwd), ...args];
  const confinement = {
    mount,
    own_home: name,
    network: server.network === true,
    read_paths: [
      ...server.read_paths.map((path) => expand(path, workspace)),
      ...(project ? [project] : []),
      installed?.folder ?? argv[0] ?? "",
    ],
    // Servers check that the folders they are given exist, also while they are only asked for their tools.
    empty_paths: args.filter((arg) => isAbsolute(arg) && statOf(arg)?.isDirectory()),
  };
  if (server.jail && !jail) throw new Error("it was given no jail");
  const fromFile =
    server.env_file && readFileSync(resolve(project ?? homedir(), expand(server.env_file)), "utf8");
  const env = { ...parseEnv(fromFile ?? ""), ...expandValues(server.env, workspace) } as Record<
    string,
    string
  >;
  const program = { argv, cwd, env, confinement };
  // Some servers put the roots in place of the folders that they were given.
  const namesFolder =
    server.args.some((arg) => /\$\{workspace\}/.test(arg)) ||
    args.some((arg) => statOf(resolve(cwd, arg))?.isDirectory());
  const hasRoots = server.roots ?? (server.workspace !== "none" && !namesFolder);
  const roots = hasRoots ? (mount ? [workspace] : []) : undefined;
  return { start: () => (jail ?? machine.unconfined).start(program), memory_mb, roots };
}

/** Starts a configured server, or reaches a remote one, and opens a connection to it. */
export class Connector {
  readonly #machine: Machine;
  readonly remotes: RemoteEndpoints;
  readonly #memory_mb: number;
  readonly #version: string;

  /** `version` is Toolward's own, which servers are told. */
  constructor(machine: Machine, remotes: RemoteEndpoints, memory_mb: number, version: string) {
    this.#machine = machine;
    this.remotes = remotes;
    this.#memory_mb = memory_mb;
    this.#version = version;
  }

  /** Why the server can never start on this machine, if it cannot. */
  obstacleTo({ command, jail }: ServerConfig): string | undefined {
    const noJail = this.#machine.jail;
    return command && jail && typeof noJail === "string"
      ? `it needs a jail, or \`jail: false\`. ${noJail}`
      : undefined;
  }

  /** For a server that is only asked for its tools. */
  openTemporaryJail(): Promise<TemporaryJail> {
    return this.#machine.openTemporaryJail();
  }

  async connect(
    server: ServerConfig,
    place: ServerPlace,
    events: McpConnectionEvents,
    signal: AbortSignal,
  ): Promise<McpConnection> {
    const endpoint = server.url
      ? this.remotes.of(place.name, server)
      : await endpointOf(this.#machine, this.#memory_mb, server, place, signal);
    // Loaded at first use, since the SDK is large and most daemons gate no server.
    const { McpConnection } = await import("../../sandbox/mcp-client/connection.ts");
    signal.throwIfAborted();
    return McpConnection.open(endpoint, this.#version, events, signal);
  }
}
