// Builds the runtime's parts, hands each the ones that it uses, and starts and stops them in order.

import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import type { Logger } from "pino";
import { Sandbox } from "../sandbox/hosts/sandbox.ts";
import { AgentTools } from "./agents/agent-tools.ts";
import type { Services } from "./api/services.ts";
import { Broker } from "./broker/broker.ts";
import { execMethods } from "./broker/exec.ts";
import { fetchMethods } from "./broker/fetch.ts";
import { fileMethods } from "./broker/files.ts";
import { processMethods } from "./broker/processes.ts";
import { toolMethods } from "./broker/tools.ts";
import { Commits } from "./commits/commits.ts";
import type { Config } from "./config/config.ts";
import type { Machine } from "./config/machine.ts";
import { Breaker } from "./gate/breaker.ts";
import { Budget } from "./gate/budget.ts";
import { Judge } from "./gate/judge.ts";
import { OperationGate } from "./gate/operation-gate.ts";
import { Policies } from "./gate/policies.ts";
import { factsOnMachine } from "./gate/tool-facts.ts";
import { ConnectionQuota } from "./jails/network/connection-quota.ts";
import { PlanJails } from "./jails/plan-jails.ts";
import { Processes } from "./jails/processes.ts";
import { logActivation } from "./jobs/activation-log.ts";
import { RequestCalls } from "./jobs/request-calls.ts";
import { McpLogins } from "./mcp-logins/logins.ts";
import { Connector } from "./mcp-servers/connector.ts";
import { InstancePool } from "./mcp-servers/instance-pool.ts";
import { McpServers } from "./mcp-servers/mcp-servers.ts";
import { RemoteEndpoints } from "./mcp-servers/remote-endpoints.ts";
import { tryServer } from "./mcp-servers/try-server.ts";
import { Models } from "./models/models.ts";
import { Applier } from "./plans/apply.ts";
import { PlanOperations } from "./plans/operations.ts";
import { ChangeReader } from "./plans/plan-changes.ts";
import { Restaging } from "./plans/restaging.ts";
import { Stages } from "./plans/stages.ts";
import { Transfers } from "./plans/transfers.ts";
import { Undoer } from "./plans/undo.ts";
import { UndoFolders } from "./plans/undo-folders.ts";
import { Presence } from "./sessions/presence.ts";
import { Standings } from "./sessions/standings.ts";
import { type Db, overwriteFailedCommit } from "./store/engine/database.ts";
import { Store } from "./store/store.ts";
import { ToolRuntime } from "./tool-runtime.ts";
import type { ToolRegistry } from "./tools/registry.ts";
import { ConfigReloader } from "./upkeep/config-reloader.ts";
import { Pruner } from "./upkeep/prune.ts";
import { noteRestore } from "./upkeep/restore.ts";
import { recoverRuns } from "./wraps/recovery.ts";
import { Wraps } from "./wraps/wraps.ts";

export interface RuntimeOptions {
  version: string;
  home: string;
  config: Config;
  db: Db;
  tools: ToolRegistry;
  machine: Machine;
  log: Logger;
}

export interface OpenedRuntime {
  services: Services;
  /** Recovers from the last run. No job starts before this. No jail may reach the daemon's `port`. */
  start(port: number): Promise<void>;
  stop(): Promise<void>;
}

const UNDO_CHECK_MS = 3_600_000;

export function openRuntime({
  version,
  home,
  config,
  db,
  tools,
  machine,
  log,
}: RuntimeOptions): OpenedRuntime {
  const commits = new EventEmitter<{ failed: [] }>();
  const store = new Store(db, (err) => {
    overwriteFailedCommit(db, err);
    log.error({ err }, "a commit failed");
    commits.emit("failed");
  });
  const stages = new Stages(store, machine, home, config);
  const policies = new Policies(store);
  let port = 0;
  const jails = new PlanJails(
    {
      store,
      stages,
      log,
      launcher: machine.launcher,
      policies,
      config,
      connections: new ConnectionQuota(),
      daemonPort: () => port,
    },
    config.jail.idle_s,
  );
  const processes = new Processes(store, jails, config);

  const factsOf = factsOnMachine(machine, config.stage);
  const requestCalls = new RequestCalls<Broker>(store, tools, (): ToolRuntime => runtime);
  const requestOf = (job: string) => requestCalls.callOf(job);
  const judge = new Judge({ store, tools, policies, factsOf, config, log, requestOf });
  const budget = new Budget(policies, config);
  const breaker = new Breaker(policies, tools);

  const sandbox = new Sandbox({
    max_hosts: config.max_hosts,
    idle_activation_ms: config.idle_activation_s * 1000,
    observe: (permit) => logActivation(store, permit),
  });
  const mcpLogins = new McpLogins(store);
  const remotes = new RemoteEndpoints(mcpLogins);
  const connector = new Connector({ machine, remotes, config, home, version });
  const pool = new InstancePool({ stages, jails, connector, log });
  const mcpServers = new McpServers({ store, tools, pool, connector, log });
  const models = new Models({ config, store, judge, calls: requestCalls }, tools);
  const executors = { isolate: sandbox, worker: sandbox, mcp: mcpServers, request: requestCalls };

  const methods = {
    ...fileMethods(machine),
    ...execMethods(config),
    ...processMethods(processes),
    ...fetchMethods(store.secrets, config),
    ...toolMethods({ store, tools, judge, discovered: () => mcpServers.discovered() }),
  };
  const brokerParts = { store, stages, jails, methods };
  const runtime = new ToolRuntime({
    store,
    config,
    log,
    judge,
    budget,
    breaker,
    stages,
    jails,
    processes,
    executors,
    newBroker: (attempt) => new Broker(brokerParts, attempt),
  });

  const undoFolders = new UndoFolders(home, store, stages);
  const planCommits = new Commits({ store, stages, machine, config, home });
  const changes = new ChangeReader({ store, stages, undoFolders, commits: planCommits });
  const restaging = new Restaging({ store, stages, undoFolders });
  const transfers = new Transfers({ store, stages, undoFolders, commits: planCommits, restaging, log });
  const applyParts = { store, stages, commits: planCommits, transfers, restaging };
  const applier = new Applier({ ...applyParts, changes, runtime });
  const undoer = new Undoer({ ...applyParts, undoFolders, programs: processes });
  const gate = new OperationGate(policies, config);
  const operations = new PlanOperations({
    store,
    stages,
    applier,
    restaging,
    gate,
    runtime,
    programs: processes,
  });

  const wraps = new Wraps({
    home,
    config,
    store,
    tools,
    log,
    stages,
    changes,
    jails,
    processes,
    models,
    requestCalls,
    runtime,
  });

  const presence = new Presence(store);
  wraps.on("run", ({ session, finished }) => void finished.then(presence.enter(session)));

  const configReloader = new ConfigReloader(join(home, "config.yaml"), config, store, log);
  configReloader.on("reloaded", () => {
    mcpServers.configure(config.mcp_servers);
    // The limits on running jobs may have been raised.
    store.commit(() => runtime.startQueued()).catch(() => {});
  });

  let undoTimer: NodeJS.Timeout | undefined;
  const expireUndo = (): Promise<void> => undoFolders.expire(config.undo_days);

  async function start(boundPort: number): Promise<void> {
    port = boundPort;
    // Awaited, so that a full disk ends the start here. Recovery would wait for room, and say nothing.
    await store.commit((tx) =>
      tx.audit.append("daemon.started", {}, { context: { version, pid: process.pid } }),
    );
    await noteRestore(home, store, tools, log);
    await transfers.recover();
    await undoer.recover();
    await expireUndo();
    await recoverRuns({ store, stages });
    await stages.sweep();
    await undoFolders.sweep();
    mcpServers.configure(config.mcp_servers);
    await store.commit((tx) => requestCalls.recover(tx));
    await runtime.start();
    configReloader.watch();
    undoTimer = setInterval(() => expireUndo().catch((err) => log.warn({ err })), UNDO_CHECK_MS);
  }

  async function stop(): Promise<void> {
    clearInterval(undoTimer);
    await configReloader.close();
    await wraps.close();
    await runtime.stop();
    await mcpLogins.close();
    // An apply whose end cannot be recorded would wait for ever. The next start takes it back.
    await Promise.race([stages.lock.idle(), once(commits, "failed")]);
    await store.commit((tx) => tx.audit.append("daemon.stopped", {})).catch(() => {});
  }

  const services: Services = {
    version,
    home,
    config,
    configReloader,
    store,
    tools,
    policies,
    judge,
    budget,
    presence,
    standings: new Standings({ store, config, policies, presence }),
    runtime,
    stages,
    changes,
    transfers,
    undoer,
    operations,
    jails,
    processes,
    mcpServers,
    mcpLogins,
    remotes,
    tryServer: (name, server) => tryServer({ store, pool, connector }, name, server),
    models,
    agentTools: new AgentTools(store, tools, requestCalls),
    wraps,
    pruner: new Pruner(store),
    hostStatus: () => sandbox.status(),
    revocations: new EventEmitter(),
  };
  return { services, start, stop };
}
