// How a configured server is reached or started.
import { statSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { cacheFolder } from "../../sandbox/base/cache-folder.js";
import type { Mount } from "../../sandbox/contract/mount.ts";
import type { Endpoint } from "../../sandbox/mcp-client/connection.ts";
import { installForNpx } from "../../sandbox/mcp-client/npx.ts";
import { NO_JAIL } from "../../sandbox/process/no-jail.ts";
import { expandTilde } from "../config/config.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Core } from "../open.ts";

const statOf = (path: string) => {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
};

/** Fills in `${workspace}`, the daemon's own variables and a leading `~`. */
function expand(text: string, workspace: string): string {
  return expandTilde(text).replace(/\$\{(\w+)\}/g, (_, name: string) => {
    const value = name === "workspace" ? workspace : process.env[name];
    if (value === undefined)
      throw new Error(`the config uses \${${name}}, which is not in the daemon's environment`);
    return value;
  });
}

/** A program may lie where a jail does not look, so it is found here and shown to the jail. */
function locate(command: string): string {
  const candidates = command.includes("/")
    ? [command]
    : (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, command));
  const found = candidates.find((path) => isAbsolute(path) && statOf(path)?.isFile());
  if (!found)
    throw new Error(`the command ${command} is not an absolute path, or a program on the daemon's PATH`);
  return found;
}

export async function endpointOf(
  { machine, config }: Core,
  server: ServerConfig,
  mount: Mount | undefined,
  signal: AbortSignal,
): Promise<Endpoint> {
  const launcher = server.jail ? machine.launcher : NO_JAIL;
  const workspace = launcher.workspacePath(mount);
  const expandAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value, workspace)]));
  if (server.url) return { url: new URL(expand(server.url, workspace)), headers: expandAll(server.headers) };

  const command = expand(server.command ?? "", workspace);
  const args = server.args.map((arg) => expand(arg, workspace));
  const installed =
    basename(command) === "npx" ? await installForNpx(args, cacheFolder("npx"), signal) : undefined;
  // The daemon's own Node is known to be there, and new enough.
  const argv = installed?.argv ?? [command === "node" ? process.execPath : locate(command), ...args];
  const confinement = {
    mount,
    network: server.network,
    read_paths: [...server.read_paths, installed?.folder ?? argv[0] ?? ""],
    // Servers check that the folders they are given exist, also while they are only asked for their tools.
    empty_paths: args.filter((arg) => isAbsolute(arg) && statOf(arg)?.isDirectory()),
  };
  const program = { argv, cwd: ".", env: expandAll(server.env), confinement };
  return { start: () => launcher.start(program), memory_mb: config.jail.memory_mb };
}
