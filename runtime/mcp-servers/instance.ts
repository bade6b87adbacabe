import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Baseline } from "../../sandbox/files/changes/baseline.ts";
import type { McpConnection } from "../../sandbox/mcp-client/connection.ts";
import { messageOf } from "../base/errors.ts";
import { accessOf, ownHostsOf, type ServerConfig } from "../config/mcp-server-config.ts";
import type { JailedProgram } from "../jails/jailed-program.ts";
import type { PlanJails } from "../jails/plan-jails.ts";
import type { Stages } from "../plans/stages.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { Connector, ServerPlace } from "./connector.ts";
import { workspaceTermsOf } from "./workspace-code.ts";

export interface InstanceParts {
  stages: Stages;
  jails: PlanJails;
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

/** A server, running for one plan in that plan's jail; or, without a plan, only to be asked for its tools. */
export class Instance {
  readonly ready: Promise<McpConnection>;
  readonly closed: Promise<void>;
  readonly server: string;
  readonly session: string | undefined;
  readonly plan: string | undefined;
  isRetired = false;
  /** Whether its tools and its failures tell of its plan alone, as when it may run the agent's code. */
  isPlansOwn = false;
  /** Why it was ended in the middle of its work, as for writing more than its plan may hold. */
  endReason: string | undefined;
  lastUsed_ms = Date.now();
  readonly #parts: InstanceParts;
  readonly #ending = new AbortController();
  readonly #onClosed: () => void;
  #calls = 0;
  #inspections: Promise<unknown> = Promise.resolve();
  #isInspectionDue = false;
  #connection: McpConnection | undefined;
  /** Its place in the plan's jail, or a jail of its own. */
  readonly #held = new AsyncDisposableStack();
  #program: JailedProgram | undefined;
  #view: Baseline | undefined;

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

  /** Its place in the plan's jail, if it works on the staged files. */
  get stagedProgram(): JailedProgram | undefined {
    const mount = this.#program?.mount;
    return mount && mount.folder !== mount.at ? this.#program : undefined;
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

  /**
   * The workspace as the server could see it at its last call. The agent has since had no call in which to read
   * a change of the user's, so the next call's writes are judged by this.
   */
  get lastView(): Baseline | undefined {
    return this.#view;
  }

  noteCall(): void {
    this.#view = this.#parts.jails.filesOf(this.plan ?? "")?.view;
  }

  /** Ends a jailed server at once, also in the middle of other calls. */
  async kill(reason: string): Promise<void> {
    await this.#program?.end(reason);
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
    const place = { name: this.server, isListing: !plan, ...(await this.#takePlace(config, plan, signal)) };
    const toolsChanged = (): void => this.#inspectAgain(events);
    const lost = (cause: string): void => {
      void this.retire();
      events.failed(cause);
    };
    this.#connection = await this.#parts.connector.connect(config, place, { toolsChanged, lost }, signal);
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

  async #takePlace(
    config: ServerConfig,
    plan: Plan | undefined,
    signal: AbortSignal,
  ): Promise<Omit<ServerPlace, "name" | "isListing">> {
    const { stages, jails, connector } = this.#parts;
    const { url, jail: isJailed } = config;
    if (url || !isJailed) {
      // The user's own files, and never the stage: what an agent has written must not run outside a jail.
      const root = plan && !url && accessOf(config) !== "none" ? stages.of(plan)?.tree.root : undefined;
      return {
        jail: undefined,
        mount: root ? { at: root, folder: root, writable: accessOf(config) === "write" } : undefined,
      };
    }
    const own_hosts = ownHostsOf(config);
    if (!plan) {
      const { jail } = this.#held.use(await connector.openTemporaryJail());
      return { jail: await jails.withHosts(jail, own_hosts), mount: undefined };
    }
    const onEnd = (reason: string): void => {
      this.endReason = `The server was ended: ${reason}.`;
      this.isRetired = true;
      void this.#close();
    };
    // So it stays if the terms refuse this plan.
    this.isPlansOwn = true;
    const hidesFiles = stages.of(plan)?.tree.hidden.hasRules ?? false;
    const {
      access,
      user_copy,
      mayRunStagedCode = false,
    } = workspaceTermsOf(config, plan.workspace, hidesFiles);
    this.isPlansOwn = mayRunStagedCode;
    const terms = { job: undefined, access, isLasting: true, own_hosts, onEnd };
    this.#program = this.#held.use(await jails.of(plan).admit(terms, signal));
    this.noteCall();
    const workspace = (user_copy && plan.workspace) ?? undefined;
    return { jail: this.#program, mount: this.#program.mount, workspace, user_copy };
  }

  async #close(): Promise<void> {
    if (this.#ending.signal.aborted) return;
    this.#ending.abort();
    try {
      await this.#connection?.close();
      await this.ready.catch(() => {});
      // It may have opened in the meantime.
      await this.#connection?.close();
      await this.#held.disposeAsync();
    } catch (err) {
      this.#parts.log.warn({ err }, "could not clean up after an MCP server");
    }
    this.#onClosed();
  }
}
