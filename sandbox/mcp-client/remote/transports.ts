// The SDK's two transports over HTTP, made to tell when an answer can no longer come.
import { setTimeout as sleep } from "node:timers/promises";
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import type { RemoteLink } from "./link.ts";

/** The code of the error that stands in for an answer that was lost. No server uses it. */
export const ANSWER_LOST = -1_000_001;
const END_SESSION_MS = 1000;

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

export class HttpTransport extends StreamableHTTPClientTransport {
  #closing: Promise<void> | undefined;

  constructor({ endpoint: { url, headers }, fetch }: RemoteLink) {
    super(url, { requestInit: { headers }, fetch });
  }

  override async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    const { id, params } = message;
    // The SDK would wait for ever. If the answer has come, it ignores this second one.
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({
        jsonrpc: "2.0",
        id,
        error: { code: ANSWER_LOST, message: "its stream ended before the answer" },
      });
    try {
      await super.send(message, { ...options, onRequestStreamEnd });
    } catch (error) {
      // A call may take several rounds. A later one that is refused does not mean that nothing has run.
      const isLaterRound = params?.inputResponses !== undefined || params?.requestState !== undefined;
      throw isLaterRound ? new Error((error as Error).message) : error;
    }
  }

  override close(): Promise<void> {
    this.#closing ??= Promise.race([
      this.terminateSession().catch(() => {}),
      sleep(END_SESSION_MS, undefined, { ref: false }),
    ]).then(() => super.close());
    return this.#closing;
  }
}

export class SseTransport extends SSEClientTransport {
  /** The SDK keeps only the words of an error that it meets as it opens the stream. */
  readonly #opening: { failure?: unknown };
  readonly #closed = Promise.withResolvers<void>();

  constructor({ endpoint: { url, headers }, fetch }: RemoteLink) {
    const opening: { failure?: unknown } = {};
    const open: typeof fetch = (...request) =>
      fetch(...request).catch((failure: unknown) => {
        opening.failure = failure;
        throw failure;
      });
    super(url, { requestInit: { headers }, fetch, eventSourceInit: { fetch: open } });
    this.#opening = opening;
  }

  override async start(): Promise<void> {
    const timer = setTimeout(() => void this.close(), SANDBOX_LIMITS.mcp_start_timeout_ms);
    const unopened = this.#closed.promise.then(() => {
      throw new Error("its stream named no address for requests");
    });
    try {
      await Promise.race([super.start(), unopened]);
    } catch (error) {
      throw this.#opening.failure ?? error;
    } finally {
      clearTimeout(timer);
    }
    const { onerror } = this;
    // The stream is the session. The SDK would open a new one, on which no answer to an earlier request comes.
    this.onerror = (error) => (error instanceof SseError ? void this.close() : onerror?.(error));
  }

  override close(): Promise<void> {
    this.#closed.resolve();
    return super.close();
  }
}
