import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type CallToolResult,
  type Client,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  type Tool,
} from "@modelcontextprotocol/client";
import { firstLine } from "../base/first-line.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { formatLine, truncateLine } from "../base/log-line.ts";
import { MAX_TIMER_MS } from "../base/timers.ts";
import type { AttemptServices, Outcome } from "../contract/outcome.ts";
import type { Permit, ServerTool } from "../contract/permit.ts";
import { Run } from "../contract/run.ts";
import { NotConnected } from "../net/outward-fetch.ts";
import { failureOfRequest, failureOfResult } from "./error-result.ts";
import {
  type Channel,
  type Negotiation,
  type ProgramEndpoint,
  reachRemote,
  startProgram,
} from "./handshake.ts";
import { asSent, LenientClient } from "./lenient-client.ts";
import { PipeTransport } from "./pipe-transport.ts";
import { LoginNeeded, type RemoteEndpoint } from "./remote/endpoint.ts";
import { HttpFailure } from "./remote/http-failure.ts";
import { RemoteLink } from "./remote/link.ts";
import { ANSWER_LOST, HttpTransport } from "./remote/transports.ts";

export type Endpoint = ProgramEndpoint | RemoteEndpoint;

export interface McpConnectionEvents {
  toolsChanged(): void;
  /** The connection ended unexpectedly. It is not called after `close`. */
  lost(cause: string): void;
}

/** One call, which keeps its clock if it has to move to another connection. */
interface Call {
  tool: ServerTool;
  input_json: string;
  run: Run;
  services: AttemptServices;
  signal: AbortSignal;
  /** It has been sent, and the server has not refused it. */
  mayHaveRun: boolean;
}

/** Gives a connection with a new MCP session, or a message that says why there is none. */
type Renew = () => Promise<McpConnection | string>;

/** For a server to confirm that it will tell of changed tools. */
const LISTEN_MS = 3000;

function explain(error: unknown): string {
  const { message, cause } = error as Error;
  const adds = cause instanceof Error && !message.includes(cause.message);
  return truncateLine(adds ? `${message}: ${cause.message}` : message);
}

function newClient(version: string, versionNegotiation: Negotiation, roots: string[] | undefined): Client {
  const capabilities = roots ? { roots: {} } : {};
  const client = new LenientClient({ name: "toolward", version }, { versionNegotiation, capabilities });
  if (roots)
    client.setRequestHandler("roots/list", () => ({
      roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) })),
    }));
  return client;
}

/** A connection to one MCP server. The server is offered no sampling or elicitation. */
export class McpConnection {
  readonly #client: Client;
  readonly #transport: Channel["transport"];
  readonly #link: RemoteLink | undefined;
  /** The latest call, which gets the server's log lines, since those do not say which call they belong to. */
  #newest: Run | undefined;
  #isClosing = false;
  /** The server has stopped telling of changed tools, so its list must be read anew before the next call. */
  #isStale = false;

  private constructor(
    { client, transport }: Channel,
    link: RemoteLink | undefined,
    events: McpConnectionEvents,
  ) {
    this.#client = client;
    this.#transport = transport;
    this.#link = link;
    client.setNotificationHandler("notifications/tools/list_changed", events.toolsChanged);
    client.setNotificationHandler("notifications/message", ({ params }) =>
      this.#newest?.handleReport({ type: "log", message: formatLine([params.data]) }),
    );
    client.onclose = () => void (this.#isClosing || events.lost(this.#endReason ?? "the connection closed"));
  }

  static async open(
    endpoint: Endpoint,
    version: string,
    events: McpConnectionEvents,
    signal: AbortSignal,
  ): Promise<McpConnection> {
    let connection: McpConnection;
    if ("url" in endpoint) {
      const link = new RemoteLink(endpoint);
      const channel = await reachRemote(link, (how) => newClient(version, how, undefined), signal).catch(
        rethrow,
      );
      connection = new McpConnection(channel, link, events);
    } else {
      const channel = await startProgram(endpoint, (how) => newClient(version, how, endpoint.roots), signal);
      connection = new McpConnection(channel, undefined, events);
    }
    await connection.#listen();
    return connection;
  }

  async listTools(): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    const options = { timeout: SANDBOX_LIMITS.mcp_start_timeout_ms, cacheMode: "bypass" } as const;
    const { tools } = await this.#attempt(() => this.#client.listTools(undefined, options)).catch(rethrow);
    return tools.map(asSent);
  }

  /** Calls a server's tool. `renew` is used if the call can only run in a new MCP session. */
  call(permit: Permit, services: AttemptServices, renew: Renew): Promise<Outcome> {
    const { tool, input_json } = permit.redeem();
    if (tool.runtime !== "mcp") throw new Error(`${tool.name} is no tool of a server`);
    const run = new Run(permit, services);
    const stopping = new AbortController();
    const call = { tool, input_json, run, services, signal: stopping.signal, mayHaveRun: false };
    run.startClock();
    permit.onRevoke((reason) => {
      if (call.mayHaveRun) run.fail(reason);
      else run.fail({ ...reason, wasNotSent: true }, 0);
      stopping.abort(reason.message);
    });
    void (this.#isStale ? McpConnection.#resend(call, renew) : this.#send(call, renew));
    return run.outcome;
  }

  close(): Promise<void> {
    this.#isClosing = true;
    return this.#transport.close();
  }

  /** In the revision of 2026, a server tells of changed tools only those who ask. */
  async #listen(): Promise<void> {
    const client = this.#client;
    if (client.getProtocolEra() !== "modern" || !client.getServerCapabilities()?.tools?.listChanged) return;
    const listening = client.listen({ toolsListChanged: true }, { timeout: LISTEN_MS });
    void (await listening.catch(() => undefined))?.closed.then(() => {
      this.#isStale = true;
    });
  }

  #attempt<Value>(work: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    return this.#link ? this.#link.attempt(work, signal) : work();
  }

  async #send(call: Call, renew?: Renew): Promise<void> {
    const { tool, run, signal } = call;
    this.#newest = run;
    try {
      const result = await this.#attempt(() => this.#request(call), signal);
      this.#link?.endpoint.login?.confirm();
      if (result.isError) run.fail(failureOfResult(result));
      else run.succeed(result, undefined);
    } catch (error) {
      const cause = firstLine(this.#endReason ?? explain(error)).replace(/\.?$/, ".");
      if (error instanceof ProtocolError && error.code !== ANSWER_LOST) run.fail(failureOfRequest(error));
      else if (this.#hasExpired(error) && !signal.aborted) await McpConnection.#resend(call, renew);
      else if (call.mayHaveRun || error instanceof NotConnected) {
        const wasNotSent = !call.mayHaveRun;
        const message = `The server ${tool.server} was lost: ${cause}`;
        run.fail({ code: "sandbox_crashed", message, wasNotSent }, wasNotSent ? 0 : undefined);
      } else
        run.fail(
          { code: "tool_error", message: `The server ${tool.server} did not run the call: ${cause}` },
          0,
        );
    } finally {
      if (this.#newest === run) this.#newest = undefined;
    }
  }

  async #request(call: Call): Promise<CallToolResult> {
    const { tool, input_json, services, signal } = call;
    const name = tool.remote_name;
    // In the revision of 2026, a server sends log lines only when asked.
    const meta = this.#client.getProtocolEra() === "modern" && { _meta: { [LOG_LEVEL_META_KEY]: "info" } };
    call.mayHaveRun = true;
    try {
      return await this.#client.callTool(
        { name, arguments: JSON.parse(input_json), ...meta },
        {
          signal,
          // The attempt has its own time limit, so the SDK's must never be reached.
          timeout: MAX_TIMER_MS,
          onprogress: ({ progress: done, total, message }) =>
            services.progress({ done, total, message: message && truncateLine(message) }),
          // The output schema is left out, or the SDK would run the
          // server's patterns on this thread with no time limit.
          toolDefinition: { name, inputSchema: tool.input as Tool["inputSchema"] },
        },
      );
    } catch (error) {
      call.mayHaveRun = !(error instanceof NotConnected || (error instanceof HttpFailure && error.isRefusal));
      throw error;
    }
  }

  /** In MCP, a 404 to a request in a session means that the session has ended. Many servers say so with a 400. */
  #hasExpired(error: unknown): boolean {
    const isInSession = this.#transport instanceof HttpTransport && this.#transport.sessionId !== undefined;
    if (!isInSession || !(error instanceof HttpFailure)) return false;
    return error.status === 404 || (error.status === 400 && /session|not initialized/i.test(error.message));
  }

  /**
   * Sends a call that did not run once more, in a new session. If that is not possible, it fails at no cost.
   */
  static async #resend(call: Call, renew: Renew | undefined): Promise<void> {
    const refusal = `The server ${call.tool.server} keeps ending its sessions. The call did not run.`;
    const next = (await renew?.().catch(explain)) ?? refusal;
    if (typeof next === "string") call.run.fail({ code: "tool_error", message: next }, 0);
    else await next.#send(call);
  }

  get #endReason(): string | undefined {
    return this.#transport instanceof PipeTransport ? this.#transport.endReason : undefined;
  }
}

/** `fetch` keeps what went wrong in its error's cause. */
function rethrow(error: unknown): never {
  throw error instanceof LoginNeeded ? error : new Error(explain(error));
}
