import type { McpConnection } from "../../sandbox/mcp-client/connection.ts";
import { LoginNeeded } from "../../sandbox/mcp-client/remote/endpoint.ts";
import { messageOf } from "../base/errors.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { McpTrial } from "../protocol/shapes.ts";
import type { GatedServerParts } from "./gated-server.ts";
import { excludes, isChosen, mismatchOf, readListing } from "./listing.ts";

/** Starts a server that need not be in the config, counts its tools, and keeps nothing of it. */
export async function tryServer(
  { store, pool, connector }: Pick<GatedServerParts, "store" | "pool" | "connector">,
  server: string,
  config: ServerConfig,
): Promise<McpTrial> {
  const obstacle = connector.obstacleTo(config);
  if (obstacle) return { tools: 0, problem: obstacle };
  await store.commit((tx) => tx.audit.append("mcp.listing", {}, { context: { server } }));
  if (!pool.makeRoom()) return { tools: 0, problem: "too many servers are at work. Try again later" };
  let tools = 0;
  let unknown: string[] = [];
  const inspect = async (connection: McpConnection): Promise<void> => {
    const { offers, left_out } = readListing(await connection.listTools());
    const names = [...offers.keys()];
    const mismatch = mismatchOf(config, [...names, ...left_out.map(({ tool }) => tool)]);
    if (mismatch) throw new Error(mismatch);
    tools = names.filter((name) => isChosen(config, name)).length;
    unknown = (config.exclude_tools ?? []).filter((it) => !names.some((name) => excludes(it, name)));
  };
  const events = { inspect, failed: () => {} };
  const instance = pool.start({ server, config, plan: undefined, events, delay_ms: 0 });
  try {
    await instance.ready;
    return { tools, ...(unknown.length > 0 && { unknown_exclusions: unknown }) };
  } catch (error) {
    return { tools: 0, problem: messageOf(error), needs_login: error instanceof LoginNeeded || undefined };
  } finally {
    await instance.retire();
  }
}
