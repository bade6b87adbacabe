// `toolward mcp add` and `toolward mcp remove`.
import { quote, RequestError } from "../../runtime/base/errors.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { didYouMean } from "../../runtime/base/suggest.ts";
import { parseOrThrow } from "../../runtime/base/validation.ts";
import { serverName, serverSchema } from "../../runtime/config/mcp-server-config.ts";
import type { Client } from "../client/index.ts";
import type { ConfigFile, ServerEntry, Servers } from "./config-file.ts";
import { isToolward } from "./import/convert.ts";
import { cautionsFor, takeUp, tryServer } from "./trial.ts";

export interface Added {
  name: string;
  /** Null if it was not tried, or needs a login first. */
  tools: number | null;
  needs_login: boolean;
  notes: string[];
}

function refuseTaken(servers: Servers, name: string): void {
  if (servers.has(name))
    throw new RequestError(
      "conflict",
      `The config already has a server named ${name}. To replace it, first: toolward mcp remove ${name}`,
    );
}

/** All that can be checked without a daemon. */
export function checkNewServer(config: ConfigFile, name: string, server: ServerEntry): void {
  if (!serverName.safeParse(name).success)
    throw new RequestError(
      "invalid_params",
      `${quote(name)} cannot name a server: use up to ${LIMITS.mcp_server_name_chars} letters, digits, _ and -.`,
    );
  if (isToolward(server))
    throw new RequestError(
      "invalid_params",
      "That is Toolward itself. To give it to a client: toolward init CLIENT",
    );
  parseOrThrow(serverSchema, server);
  refuseTaken(config.servers(), name);
}

/** With a daemon, the server is added only if it starts there. */
export async function addServer(
  config: ConfigFile,
  name: string,
  given: ServerEntry,
  daemon?: Client,
): Promise<Added> {
  const trial = daemon && (await tryServer(daemon, name, given));
  if (trial?.outcome === "fails") throw new Error(`${name} was not added, since ${trial.reason}`);
  const server = trial?.server ?? given;
  await config.change((servers) => {
    refuseTaken(servers, name);
    return [[name, server]];
  });
  const suspensions = daemon ? (await takeUp(daemon))(name) : [];
  return {
    name,
    tools: trial?.outcome === "starts" ? trial.tools : null,
    needs_login: trial?.outcome === "needs_login",
    notes: [...cautionsFor(server), ...suspensions],
  };
}

export function serverNamed(servers: Servers, name: string): ServerEntry {
  const server = servers.get(name);
  if (server) return server;
  throw new RequestError(
    "not_found",
    `The config has no server ${quote(name)}.${didYouMean(name, [...servers.keys()])}`,
  );
}
