import type { EventEmitter } from "node:events";
import type { HostStatus } from "../../sandbox/hosts/pool.ts";
import type { AgentTools } from "../agents/agent-tools.ts";
import type { Config } from "../config/config.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Budget } from "../gate/budget.ts";
import type { Judge } from "../gate/judge.ts";
import type { Policies } from "../gate/policies.ts";
import type { PlanJails } from "../jails/plan-jails.ts";
import type { Processes } from "../jails/processes.ts";
import type { McpLogins } from "../mcp-logins/logins.ts";
import type { McpServers } from "../mcp-servers/mcp-servers.ts";
import type { RemoteEndpoints } from "../mcp-servers/remote-endpoints.ts";
import type { Models } from "../models/models.ts";
import type { PlanOperations } from "../plans/operations.ts";
import type { ChangeReader } from "../plans/plan-changes.ts";
import type { Stages } from "../plans/stages.ts";
import type { Transfers } from "../plans/transfers.ts";
import type { Undoer } from "../plans/undo.ts";
import type { McpTrial } from "../protocol/shapes.ts";
import type { Presence } from "../sessions/presence.ts";
import type { Standings } from "../sessions/standings.ts";
import type { Store } from "../store/store.ts";
import type { ToolRuntime } from "../tool-runtime.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import type { ConfigReloader } from "../upkeep/config-reloader.ts";
import type { Pruner } from "../upkeep/prune.ts";
import type { Wraps } from "../wraps/wraps.ts";

/** What a method's handler can use. Each names the few that it needs, and nothing outside this folder takes the whole. */
export interface Services {
  version: string;
  home: string;
  /** Its fields are replaced when the file is saved, so read a setting when it is needed. */
  config: Config;
  configReloader: ConfigReloader;
  store: Store;
  tools: ToolRegistry;
  policies: Policies;
  judge: Judge;
  budget: Budget;
  presence: Presence;
  standings: Standings;
  runtime: ToolRuntime;
  stages: Stages;
  changes: ChangeReader;
  transfers: Transfers;
  undoer: Undoer;
  operations: PlanOperations;
  jails: PlanJails;
  processes: Processes;
  mcpServers: McpServers;
  mcpLogins: McpLogins;
  remotes: RemoteEndpoints;
  tryServer(name: string, config: ServerConfig): Promise<McpTrial>;
  models: Models;
  agentTools: AgentTools;
  wraps: Wraps;
  pruner: Pruner;
  hostStatus(): HostStatus[];
  /** Tells the server to close a revoked session's connections. */
  revocations: EventEmitter<{ revoked: [session: string] }>;
}
