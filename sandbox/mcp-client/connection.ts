import { setTimeout as sleep } from "node:timers/promises";
import {
  type CallToolResult,
  type Client,
  ProtocolError,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import { firstLine } from "../base/first-line.ts";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import { formatLine, truncateLine } from "../base/log-line.ts";
import { MAX_TIMER_MS } from "../base/timers.ts";
import type { AttemptServices, Outcome } from "../contract/outcome.ts";
import type { Permit, ServerTool } from "../contract/permit.ts";
import { Run } from "../contract/run.ts";
import type { ProcessHandle } from "../process/launcher.ts";
import { boundedFetch } from "./bounded-fetch.ts";
import { failureOf, failureOfRequest } from "./error-result.ts";
import { asSent, LenientClient } from "./lenient-client.ts";
import { PipeTransport, STOPPED } from "./pipe-transport.ts";

export type Endpoint =
  { start(): ProcessHandle; memory_mb: number } | { url: URL; headers: Record<string, string> };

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
}

/** Gives a connection with a new MCP session, or a message that says why there is none. */
type Renew = () => Promise<McpConnection | string>;

const END_SESSION_MS = 1000;

/** Whether `fetch` failed before it had a connection, so that no byte of the request has left. */
function neverConnected(error: unknown): boolean {
  const { cause } = Object(error) as Error;
  // A name with several addresses gives an error for each.
  return (cause instanceof AggregateError ? cause.errors : [cause]).every((each) => {
    const { syscall, code } = Object(each) as NodeJS.ErrnoException;
    return syscall === "connect" || syscall === "getaddrinfo" || code === "UND_ERR_CONNECT_TIMEOUT";
  });
}

function explain(error: unknown): string {
  const { message, cause } = error as Error;
  return truncateLine(cause instanceof Error ? `${message}: ${cause.message}` : message);
}

/** A connection to one MCP server. The server is offered no roots, sampling or elicitation. */
export class McpConnection {
  readonly #client: Client;
  readonly #transport: PipeTransport | StreamableHTTPClientTransport;
  /** The latest call, which gets the server's log lines, since those do not say which call they belong to. */
  #newest: Run | undefined;
  #isClosing = false;

  private constructor(endpoint: Endpoint, version: string, mode: "legacy" | "auto") {
    this.#client = new LenientClient({ name: "toolward", version }, { versionNegotiation: { mode } });
    this.#transport =
      "url" in endpoint
        ? // A redirect would carry the headers, and the call, to a host that the config never named.
          new StreamableHTTPClientTransport(endpoint.url, {
            requestInit: { headers: endpoint.headers, redirect: "error" },
            fetch: boundedFetch,
          })
        : new PipeTransport(endpoint.start(), endpoint.memory_mb);
  }

  /**
   * Connects with the 2025 handshake first, because many older
   * servers exit or hang when probed for the newer one.
   */
  static async open(
    endpoint: Endpoint,
    version: string,
    events: McpConnectionEvents,
    signal: AbortSignal,
  ): Promise<McpConnection> {
    const legacy = new McpConnection(endpoint, version, "legacy");
    return legacy.#connect(events, signal).catch((error: Error) => {
      const wasTurnedDown = error.cause instanceof ProtocolError || /protocol version/i.test(error.message);
      if (!wasTurnedDown) throw error;
      return new McpConnection(endpoint, version, "auto").#connect(events, signal);
    });
  }

  async listTools(): Promise<unknown[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    return (
      await this.#client.listTools(undefined, {
        timeout: SANDBOX_LIMITS.mcp_start_timeout_ms,
        cacheMode: "bypass",
      })
    ).tools.map(asSent);
  }

  /** Calls a server's tool. `renew` is used if the server says that the MCP session has expired. */
  call(permit: Permit, services: AttemptServices, renew: Renew): Promise<Outcome> {
    const { tool, input_json } = permit.redeem();
    if (tool.runtime !== "mcp") throw new Error(`${tool.name} is no tool of a server`);
    const run = new Run(permit, services);
    const stopping = new AbortController();
    run.startClock();
    permit.onRevoke((reason) => {
      run.fail(reason);
      stopping.abort(reason.message);
    });
    void this.#send({ tool, input_json, run, services, signal: stopping.signal }, renew);
    return run.outcome;
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([
        this.#transport.terminateSession().catch(() => {}),
        sleep(END_SESSION_MS, undefined, { ref: false }),
      ]);
    }
    await this.#transport.close();
  }

  async #send(call: Call, renew?: Renew): Promise<void> {
    const { tool, run, signal } = call;
    this.#newest = run;
    try {
      const result = await this.#request(call);
      if (result.isError) run.fail(failureOf(result));
      else run.succeed(result, undefined);
    } catch (error) {
      if (error instanceof ProtocolError) run.fail(failureOfRequest(error));
      else if (this.#hasExpired(error) && !signal.aborted) await McpConnection.#resend(call, renew);
      else {
        const message = `The server ${tool.server} was lost: ${firstLine(this.#endReason ?? explain(error))}`;
        const wasNotSent = neverConnected(error);
        run.fail({ code: "sandbox_crashed", message, wasNotSent }, wasNotSent ? 0 : undefined);
      }
    } finally {
      if (this.#newest === run) this.#newest = undefined;
    }
  }

  #request({ tool, input_json, services, signal }: Call): Promise<CallToolResult> {
    const name = tool.remote_name;
    return this.#client.callTool(
      { name, arguments: JSON.parse(input_json) },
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
  }

  /** In MCP, a 404 to a request in a session means that the session has ended and the request did not run. */
  #hasExpired(error: unknown): boolean {
    const isInSession = this.#transport instanceof StreamableHTTPClientTransport && this.#transport.sessionId;
    return Boolean(isInSession) && error instanceof SdkHttpError && error.status === 404;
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

  async #connect(events: McpConnectionEvents, signal: AbortSignal): Promise<McpConnection> {
    const client = this.#client;
    client.setNotificationHandler("notifications/tools/list_changed", events.toolsChanged);
    client.setNotificationHandler("notifications/message", ({ params }) =>
      this.#newest?.handleReport({ type: "log", message: formatLine([params.data]) }),
    );
    try {
      await client.connect(this.#transport, { timeout: SANDBOX_LIMITS.mcp_start_timeout_ms, signal });
    } catch (cause) {
      const endReason = this.#endReason;
      await this.close();
      throw new Error(endReason && endReason !== STOPPED ? endReason : explain(cause), { cause });
    }
    client.onclose = () => void (this.#isClosing || events.lost(this.#endReason ?? "the connection closed"));
    return this;
  }
}
