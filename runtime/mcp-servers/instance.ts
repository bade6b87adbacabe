import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Mount } from "../../sandbox/contract/mount.ts";
import type { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { Edit } from "../../sandbox/files/changes/changes.ts";
import type { Draft } from "../../sandbox/files/changes/draft.ts";
import type { OnExcess, ProjectionLease } from "../../sandbox/files/stage.ts";
import type { McpConnection } from "../../sandbox/mcp-client/connection.ts";
import { messageOf } from "../base/errors.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { Stages } from "../plans/stages.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Connector } from "./connector.ts";

export interface InstanceParts {
  stages: Stages;
  connector: Connector;
  log: Logger;
}

export interface InstanceSetup {
  server: string;
  config: ServerConfig;
  plan: Plan | undefined;
  events: InstanceEvents;
  /** What is left of the back-off after the server's last failure. */
  delay_ms: number;
}

interface InstanceEvents {
  /** Reads the server's tools. No call is made before this has resolved once. */
  inspect(connection: McpConnection): Promise<void>;
  /** It did not start, or ended by itself. */
  failed(cause: string): void;
}

/** A server, running for one plan on that plan's stage; or, without a plan, only to be asked for its tools. */
export class Instance {
  readonly ready: Promise<McpConnection>;
  readonly closed: Promise<void>;
  readonly server: string;
  readonly session: string | undefined;
  readonly plan: string | undefined;
  isRetired = false;
  /** Why it was ended in the middle of its work, if it wrote more than its plan may hold. */
  excess: string | undefined;
  lastUsed_ms = Date.now();
  readonly #parts: InstanceParts;
  readonly #ending = new AbortController();
  readonly #onClosed: () => void;
  #calls = 0;
  #inspections: Promise<unknown> = Promise.resolve();
  #isInspectionDue = false;
  #connection: McpConnection | undefined;
  #lease: ProjectionLease | undefined;
  /** The stage that the server sees: a revision, and its own latest changes on top. */
  #view: { revision: number; edits: Edit[] } | undefined;

  constructor(parts: InstanceParts, setup: InstanceSetup) {
    const { server, plan, events } = setup;
    this.#parts = parts;
    this.server = server;
    this.session = plan?.session;
    this.plan = plan?.id;
    ({ promise: this.closed, resolve: this.#onClosed } = Promise.withResolvers<void>());
    this.ready = this.#open(setup);
    this.ready.catch((error: unknown) => {
      if (!this.isRetired) events.failed(messageOf(error));
      void this.retire();
    });
  }

  get isBusy(): boolean {
    return this.#calls > 0;
  }

  /** Whether what the server writes has to be collected. */
  get isStaged(): boolean {
    return this.#lease !== undefined;
  }

  /** Keeps the server from being stopped until the result is disposed of. */
  use(): Disposable {
    this.#calls++;
    return {
      [Symbol.dispose]: () => {
        this.lastUsed_ms = Date.now();
        if (--this.#calls === 0 && this.isRetired) void this.#close();
      },
    };
  }

  /** Whether the server sees the plan's files as they are now. Its mount cannot be changed, so otherwise it must be started again. */
  sees(plan: Plan): boolean {
    if (!this.#view) return true;
    const { revision, edits } = this.#view;
    const changes = this.#parts.stages.of(plan)?.tree.changes;
    return (
      plan.revision === revision + Math.sign(edits.length) &&
      edits.every(([path, change]) => changes?.get(path) === change)
    );
  }

  /** The workspace as it was when the server started, if the user has since changed what it would not see. */
  async staleView(): Promise<Baseline | undefined> {
    return (await this.#lease?.isStale().catch(() => true)) ? this.#lease?.view : undefined;
  }

  /** With `view`, that of the server before this one, the user's changes since then are conflicts too. */
  async collectInto(draft: Draft, view: Baseline | undefined): Promise<void> {
    const revision = this.#parts.stages.revisionOf(this.plan ?? "");
    await this.#lease?.collectInto(draft, view);
    this.#view = { revision, edits: draft.tree.changes.edits };
  }

  /** Takes no more calls, and stops once those in flight have ended. */
  retire(): Promise<void> {
    if (!this.isRetired) {
      this.isRetired = true;
      if (!this.isBusy) void this.#close();
    }
    return this.closed;
  }

  async #open({ config, plan, events, delay_ms }: InstanceSetup): Promise<McpConnection> {
    const { signal } = this.#ending;
    if (delay_ms > 0) await sleep(delay_ms, undefined, { signal });
    const mount = plan && (await this.#mount(config, plan));
    const toolsChanged = (): void => this.#inspectAgain(events);
    const lost = (cause: string): void => {
      void this.retire();
      events.failed(cause);
    };
    this.#connection = await this.#parts.connector.connect(config, mount, { toolsChanged, lost }, signal);
    await events.inspect(this.#connection);
    return this.#connection;
  }

  /** One listing at a time, and one more for all the changes that are announced meanwhile. */
  #inspectAgain({ inspect }: InstanceEvents): void {
    if (this.#isInspectionDue) return;
    this.#isInspectionDue = true;
    this.#inspections = this.#inspections
      .then(async () => {
        const connection = await this.ready;
        this.#isInspectionDue = false;
        await inspect(connection);
      })
      .catch(() => {});
  }

  async #mount({ url, jail, workspace }: ServerConfig, plan: Plan): Promise<Mount | undefined> {
    const { stages } = this.#parts;
    const stage = !url && workspace !== "none" ? stages.of(plan) : undefined;
    if (!stage) return undefined;
    const { root } = stage.tree;
    const writable = workspace === "write";
    if (!jail || stages.isInPlace(stage)) return { at: root, folder: root, writable };
    this.#view = { revision: stages.revisionOf(plan.id), edits: [] };
    const onExcess: OnExcess = ({ message }) => {
      this.excess = `The server was ended: ${message}.`;
      this.isRetired = true;
      void this.#close();
    };
    this.#lease = await stage.lease(stage.tree, writable ? onExcess : undefined);
    return this.#lease.mount;
  }

  async #close(): Promise<void> {
    if (this.#ending.signal.aborted) return;
    this.#ending.abort();
    try {
      await this.#connection?.close();
      await this.ready.catch(() => {});
      // It may have opened in the meantime.
      await this.#connection?.close();
      await this.#lease?.[Symbol.asyncDispose]();
    } catch (err) {
      this.#parts.log.warn({ err }, "could not clean up after an MCP server");
    }
    this.#onClosed();
  }
}
