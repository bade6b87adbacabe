import { EventEmitter, once } from "node:events";
import type { Logger } from "pino";
import type { Config } from "./config/config.ts";
import type { Machine } from "./config/machine.ts";
import { Breaker } from "./gate/breaker.ts";
import { Policies } from "./gate/policies.ts";
import { expireApprovals } from "./jobs/cancel.ts";
import { Scheduler } from "./jobs/scheduler.ts";
import { Waiters } from "./jobs/waiters.ts";
import { Upstreams } from "./mcp-servers/mcp-servers.ts";
import { expireUndo } from "./plans/apply.ts";
import { Stages } from "./plans/stages.ts";
import { recoverTransfers } from "./plans/transfers.ts";
import type { EventDetails, Subject } from "./store/audit/audit-log.ts";
import { type Db, overwriteFailedCommit } from "./store/engine/database.ts";
import { Store } from "./store/store.ts";
import { ToolRuntime } from "./tool-runtime.ts";
import type { ToolRegistry } from "./tools/registry.ts";
import { Pruner } from "./upkeep/prune.ts";
import { noteRestore } from "./upkeep/restore.ts";

export interface CoreOptions {
  version: string;
  home: string;
  config: Config;
  db: Db;
  tools: ToolRegistry;
  machine: Machine;
  log: Logger;
}

const EXPIRY_CHECK_MS = 250;
const UNDO_CHECK_MS = 3_600_000;

/** The parts of a running daemon, less its edges. */
export class Core {
  readonly version: string;
  readonly home: string;
  readonly config: Config;
  readonly tools: ToolRegistry;
  readonly machine: Machine;
  readonly log: Logger;
  readonly store: Store;
  readonly policies: Policies;
  readonly upstreams: Upstreams;
  readonly runtime: ToolRuntime;
  readonly scheduler = new Scheduler(this);
  readonly stages: Stages;
  readonly breaker = new Breaker(this);
  readonly pruner = new Pruner(this);
  readonly waiters = new Waiters((id) => this.store.jobs.find(id));
  readonly signals = new EventEmitter<{ revoked: [session: string]; commit_failed: [] }>();
  #expiry: NodeJS.Timeout | undefined;
  #undoExpiry: NodeJS.Timeout | undefined;

  constructor(options: CoreOptions) {
    this.version = options.version;
    this.home = options.home;
    this.config = options.config;
    this.tools = options.tools;
    this.machine = options.machine;
    this.log = options.log;
    this.store = new Store(options.db, (err) => {
      overwriteFailedCommit(options.db, err);
      this.log.error({ err }, "a commit failed");
      this.signals.emit("commit_failed");
    });
    this.policies = new Policies(this.store);
    this.stages = new Stages(this);
    this.upstreams = new Upstreams(this);
    this.runtime = new ToolRuntime(this);
  }

  async start(): Promise<void> {
    // Awaited, so that a full disk ends the start here. Recovery would wait for room, and say nothing.
    const context = { version: this.version, pid: process.pid };
    await this.store.commit(() => this.store.audit.append("daemon.started", {}, { context }));
    await noteRestore(this);
    await recoverTransfers(this);
    await expireUndo(this);
    await this.stages.sweep();
    this.upstreams.start();
    await this.runtime.recover();
    this.#undoExpiry = setInterval(
      () => expireUndo(this).catch((err) => this.log.warn({ err })),
      UNDO_CHECK_MS,
    );
    this.#expiry = setInterval(() => {
      if (this.store.approvals.dueToExpire(Date.now()).length === 0) return;
      this.store.commit(() => expireApprovals(this)).catch(() => {});
    }, EXPIRY_CHECK_MS);
  }

  async stop(): Promise<void> {
    clearInterval(this.#expiry);
    clearInterval(this.#undoExpiry);
    await this.runtime.drain(this.config.drain_timeout_s * 1000);
    // An apply whose end cannot be recorded would wait for ever. The next start takes it back.
    await Promise.race([
      this.stages.exclusively(undefined, async () => {}),
      once(this.signals, "commit_failed"),
    ]);
    await this.store.commit(() => this.store.audit.append("daemon.stopped", {})).catch(() => {});
  }

  /** Records something that nothing waits on. If the disk refuses it, the store has logged that. */
  note(type: string, subject: Subject, details?: EventDetails): void {
    this.store.commit(() => this.store.audit.append(type, subject, details)).catch(() => {});
  }
}
