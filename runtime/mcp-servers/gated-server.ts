import type { Logger } from "pino";
import { firstLine } from "../../sandbox/base/first-line.ts";
import type { Outcome } from "../../sandbox/contract/outcome.ts";
import type { Permit } from "../../sandbox/contract/permit.ts";
import type { McpConnection } from "../../sandbox/mcp-client/connection.ts";
import { LoginNeeded } from "../../sandbox/mcp-client/remote/endpoint.ts";
import { backoffMs } from "../base/backoff.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Broker } from "../broker/broker.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { McpServerView } from "../protocol/shapes.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { Catalogue } from "./catalogue.ts";
import type { Connector } from "./connector.ts";
import { changeOf, isSuspended } from "./definitions.ts";
import type { Instance } from "./instance.ts";
import type { InstancePool } from "./instance-pool.ts";
import { readListing } from "./listing.ts";
import { withWriteHint } from "./write-hint.ts";

export interface GatedServerParts {
  store: Store;
  tools: ToolRegistry;
  pool: InstancePool;
  connector: Connector;
  log: Logger;
}

const START_BACKOFF = { first_ms: 250, longest_ms: LIMITS.mcp_backoff_ms };
/** A call waits out a back-off this short, and fails at once in a longer one. */
const LONGEST_WAIT_MS = 1000;

/** One configured server, supervised by itself: its failures delay no other. */
export class GatedServer {
  readonly name: string;
  readonly config: ServerConfig;
  readonly catalogue: Catalogue;
  readonly #parts: GatedServerParts;
  /** Also holds those that are retired and still finishing. */
  readonly #instances = new Set<Instance>();
  #isClosed = false;
  #failures = 0;
  #notBefore_ms = 0;
  #problem: string | undefined;
  #needsDiscovery = false;

  constructor(parts: GatedServerParts, name: string, config: ServerConfig) {
    this.#parts = parts;
    this.name = name;
    this.config = config;
    this.catalogue = new Catalogue(parts.store, parts.tools, name, config);
  }

  /** Starts the server, without any workspace, for just long enough to list its tools. */
  async discover(): Promise<void> {
    const { connector, store } = this.#parts;
    const obstacle = connector.obstacleTo(this.config);
    if (obstacle) {
      this.#problem = obstacle;
      return;
    }
    this.#needsDiscovery = false;
    try {
      await store.commit((tx) => tx.audit.append("mcp.listing", {}, { context: { server: this.name } }));
      if (this.#isClosed) return;
      const instance = this.#start(undefined);
      await instance.ready;
      void instance.retire();
    } catch (error) {
      this.#needsDiscovery = !this.#isClosed && !(error instanceof LoginNeeded);
    }
  }

  /** After a login or a logout: the sessions that the server has are those of another user, or of none. */
  reconnect(): Promise<void> {
    for (const instance of this.#instances) void instance.retire();
    this.#failures = 0;
    this.#notBefore_ms = 0;
    return this.discover();
  }

  async run(permit: Permit, broker: Broker): Promise<Outcome> {
    const { job } = broker;
    using inUse = new DisposableStack();
    const reached = await this.#reach(permit, broker, inUse);
    // Nothing was sent to the server, so nothing is charged.
    if (permit.revoked) return { failure: permit.revoked, usd: 0 };
    if (typeof reached === "string") return { failure: { code: "tool_error", message: reached }, usd: 0 };

    let { instance } = reached;
    let outcome: Outcome | undefined;
    const call = async (): Promise<Outcome> => {
      const result = await reached.connection.call(permit, broker, async () => {
        void instance.retire();
        const next = await this.#reach(permit, broker, inUse);
        if (typeof next === "string") return next;
        instance = next.instance;
        return next.connection;
      });
      outcome = await this.#afterCall(instance, result, job.writes === 1);
      // What a failed call has written is not worth collecting.
      if (outcome.failure) throw new Error(outcome.failure.message);
      return outcome;
    };
    try {
      const program = instance.stagedProgram;
      return await (program ? broker.files.callProgram(program, call, instance.lastView) : call());
    } catch (error) {
      if (outcome?.failure) return outcome;
      const message = `The server${outcome ? "'s changes could not be staged" : " was not called"}: ${messageOf(error)}`;
      return {
        failure: { code: "tool_error", message, wasUnderWay: outcome !== undefined },
        usd: outcome ? undefined : 0,
      };
    } finally {
      instance.noteCall();
    }
  }

  sweep(): void {
    for (const instance of this.#instances) {
      const isIdle =
        instance.plan !== undefined &&
        !instance.isBusy &&
        Date.now() - instance.lastUsed_ms > this.config.idle_s * 1000;
      if (isIdle) void instance.retire();
    }
    if (this.#needsDiscovery && Date.now() >= this.#notBefore_ms) void this.discover();
  }

  /** Withdraws its tools at once and starts nothing more. It resolves when the calls in flight and its instances have ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#needsDiscovery = false;
    this.catalogue.withdraw();
    await Promise.all([...this.#instances].map((instance) => instance.retire()));
  }

  status(): McpServerView {
    const { pins, mismatch, left_out } = this.catalogue;
    const processes = this.#instances.size;
    const problem = this.#loginNeed ?? this.#problem ?? mismatch;
    const waiting = Date.now() < this.#notBefore_ms ? "backing_off" : problem ? "broken" : "stopped";
    const state = this.#loginNeed ? "needs_login" : processes > 0 ? "running" : waiting;
    return {
      name: this.name,
      state,
      processes,
      tools: pins.length,
      suspended: pins.filter(isSuspended).length,
      problem,
      left_out: left_out.length > 0 ? left_out : undefined,
    };
  }

  get #loginNeed(): string | undefined {
    return this.#parts.connector.remotes.loginNeedOf(this.config);
  }

  /** Connects to the plan's instance, starting it if need be. If that fails, or the tool has changed, it returns the reason. */
  async #reach(
    permit: Permit,
    { job, tool }: Broker,
    inUse: DisposableStack,
  ): Promise<{ instance: Instance; connection: McpConnection } | string> {
    if (this.#isClosed) return `The settings of the server ${this.name} have changed. Call again.`;
    const change = changeOf(this.#parts.tools, tool);
    if (change) return change;
    const plan = this.#parts.store.plans.get(job.plan);
    const running = this.#running(plan);
    // Nothing is awaited between this check and `use`, so calls that come together cannot all pass it.
    if (!running?.isBusy && !this.#parts.pool.hasRoomFor(plan.session))
      return `The server ${this.name} cannot be used now: ${LIMITS.mcp_processes} servers may be at work at once, and none of them is free for this session.`;
    const instance = running ?? this.#startFor(plan);
    if (typeof instance === "string") return `The server ${this.name} cannot be started now: ${instance}`;
    inUse.use(instance.use());
    const revoked = new Promise<string>((resolve) => permit.onRevoke(({ message }) => resolve(message)));
    const connection = await Promise.race([instance.ready.catch(messageOf), revoked]);
    if (typeof connection === "string")
      return `The server ${this.name} ${this.config.url ? "cannot be used" : "did not start"}: ${firstLine(connection)}`;
    return changeOf(this.#parts.tools, tool) ?? { instance, connection };
  }

  /** Ends a server that is of no more use. If Toolward has ended it during the call, the outcome says why. */
  async #afterCall(instance: Instance, outcome: Outcome, mayHaveWritten: boolean): Promise<Outcome> {
    if (instance.endReason)
      return { failure: { code: "tool_error", message: instance.endReason, wasUnderWay: true } };
    const wasAnswered = !outcome.failure || outcome.failure.code === "tool_error";
    if (wasAnswered) this.#failures = 0;
    else if (mayHaveWritten || outcome.failure?.code === "sandbox_crashed") void instance.retire();
    // A call that was stopped may go on writing, after its changes have been taken back.
    if (!wasAnswered && mayHaveWritten && instance.stagedProgram)
      await instance.kill("another call to it was stopped");
    return this.config.command && this.config.jail ? withWriteHint(outcome) : outcome;
  }

  #running(plan: Plan): Instance | undefined {
    return this.#instances.values().find((it) => it.plan === plan.id && !it.isRetired);
  }

  /** Starts an instance, or returns why it cannot. It awaits nothing, so two first calls cannot both start one. */
  #startFor(plan: Plan): Instance | string {
    const wait_ms = this.#notBefore_ms - Date.now();
    if (wait_ms > LONGEST_WAIT_MS)
      return `it keeps failing, and is tried again in ${Math.ceil(wait_ms / 1000)} s. Last time ${firstLine(this.#problem)}`;
    if (!this.#parts.pool.makeRoom()) return `${LIMITS.mcp_processes} servers are already at work.`;
    return this.#start(plan, wait_ms);
  }

  #start(plan: Plan | undefined, delay_ms = 0): Instance {
    const { store, pool, log } = this.#parts;
    const subject = { session: plan?.session, plan: plan?.id };
    const context = { server: this.name };
    const fail = (reason: string): void => {
      if (!instance.isPlansOwn) {
        this.#problem = reason;
        this.#notBefore_ms = Date.now() + backoffMs(START_BACKOFF, ++this.#failures);
        this.catalogue.standIn(this.#loginNeed);
      }
      log.warn(context, reason);
      // An agent can read its plan's events, so it gets only the first line: the rest may show the server's secrets.
      store.note("mcp.failed", subject, { reason: plan ? firstLine(reason) : reason, context });
    };
    let rediscovery: Promise<void> | undefined;
    const inspect = async (connection: McpConnection): Promise<void> => {
      const listing = readListing(await connection.listTools());
      if (!instance.isPlansOwn) await this.catalogue.update(listing);
      else if (!this.catalogue.matches(listing)) {
        // One agent's edits must not add or suspend tools for all, so the user's own copy is asked.
        rediscovery ??= this.discover();
        return rediscovery;
      }
      this.catalogue.standIn(undefined);
      this.#problem = undefined;
    };
    const events = { inspect, failed: fail };
    const instance = pool.start({ server: this.name, config: this.config, plan, events, delay_ms });
    this.#instances.add(instance);
    void instance.closed.then(() => this.#instances.delete(instance));
    instance.ready.then(
      () => plan && store.note("mcp.started", subject, { context }),
      () => {},
    );
    return instance;
  }
}
