import { setImmediate as nextTurn } from "node:timers/promises";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { SANDBOX_LIMITS } from "../base/limits.ts";
import type { ProcessHandle } from "../process/launcher.ts";
import { watchResources } from "../process/resource-limits.ts";
import { withExactResult } from "./exact-result.ts";

const STDERR_TAIL_CHARS = 1000;
const GRACE_MS = 1000;
export const STOPPED = "it was stopped";

/** An MCP transport over the standard streams of a server that Toolward started. */
export class PipeTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  onerror?: (error: Error) => void;
  /** Why the server ended, once it has. Any lines after the first are the end of its stderr. */
  endReason: string | undefined;
  readonly #server: ProcessHandle;
  readonly #closed: Promise<void>;
  #reading: Promise<void> | undefined;
  #isStopping = false;
  #wasKilled = false;
  #stderrTail = "";

  constructor(server: ProcessHandle, memory_mb: number) {
    this.#server = server;
    server.stdin?.on("error", () => {});
    server.stderr?.on("data", (chunk: Buffer) => {
      this.#stderrTail = (this.#stderrTail + chunk).slice(-STDERR_TAIL_CHARS);
    });
    watchResources(server, memory_mb, ({ why }) => this.#kill(`it ${why}`));
    this.#closed = server.ended.then(async ({ code, signal }) => {
      await this.#reading;
      if (this.#isStopping) this.endReason ??= STOPPED;
      this.endReason ??= `it ended (${signal ?? `exit code ${code}`}).\n${this.#stderrTail}`.trim();
      this.onclose?.();
    });
  }

  async start(): Promise<void> {
    this.#reading = this.#read().catch(() => {});
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.endReason) throw new Error(this.endReason);
    const { stdin } = this.#server;
    if (stdin && stdin.writableLength > SANDBOX_LIMITS.mcp_unread_bytes)
      return this.#kill("it does not read its input");
    stdin?.write(serializeMessage(message));
  }

  /**
   * Closes the server's input first, as MCP asks, so that it can save its state.
   * It is killed if it does not exit.
   */
  close(): Promise<void> {
    this.#isStopping = true;
    this.#server.stdin?.end();
    const grace = setTimeout(() => this.#kill(STOPPED), GRACE_MS);
    return this.#closed.finally(() => clearTimeout(grace));
  }

  async #read(): Promise<void> {
    const { mcp_message_bytes } = SANDBOX_LIMITS;
    let unfinished = "";
    let unfinished_bytes = 0;
    let busy_ms = 0;
    for await (const chunk of this.#server.stdout?.setEncoding("utf8") ?? []) {
      const lines = (chunk as string).split("\n");
      const rest = lines.pop() ?? "";
      if (lines.length > 0) {
        lines[0] = unfinished + lines[0];
        unfinished = "";
        unfinished_bytes = 0;
      }
      unfinished += rest;
      unfinished_bytes += Buffer.byteLength(rest);
      for (const line of lines) {
        if (this.#wasKilled) return;
        const started_ms = performance.now();
        this.#onLine(line);
        busy_ms += performance.now() - started_ms;
        if (busy_ms < SANDBOX_LIMITS.work_slice_ms) continue;
        busy_ms = 0;
        await nextTurn();
      }
      if (unfinished_bytes > mcp_message_bytes)
        return this.#kill(`it sent a message of more than ${mcp_message_bytes} bytes`);
    }
  }

  #onLine(line: string): void {
    try {
      this.onmessage?.(deserializeMessage(withExactResult(line)));
    } catch {
      // Many servers print a banner among their messages.
    }
  }

  #kill(cause: string): void {
    if (!this.#server.isRunning) return;
    this.endReason ??= cause;
    this.#wasKilled = true;
    this.#server.kill();
  }
}
