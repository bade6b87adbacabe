// JSON-RPC 2.0: parses a frame, runs its requests and builds the answer.
import { isUtf8 } from "node:buffer";
import type { Logger } from "pino";
import type { Caller } from "../../runtime/api/caller.ts";
import {
  describeFault,
  type ErrorKind,
  type Fault,
  messageOf,
  quote,
  RequestError,
} from "../../runtime/base/errors.ts";
import { inexactFault } from "../../runtime/base/inexact-fault.ts";
import { LIMITS } from "../../runtime/base/limits.ts";
import { didYouMean } from "../../runtime/base/suggest.ts";
import { isTooDeep } from "../../runtime/base/validation.ts";
import { METHODS, type MethodName } from "../../runtime/protocol/methods.ts";
import { quoteInexactNumbers } from "../../sandbox/base/inexact-numbers.ts";
import type { RequestQueue } from "./request-queue.ts";

interface Peer {
  readonly caller: Caller;
  readonly queue: RequestQueue;
  hold(bytes: number): void;
}

type Id = string | number | null;

/**
 * A second parse of a request, in which numbers that JavaScript would round are strings. Comparing the two
 * finds those numbers. It is made only for a frame that has some.
 */
type Quoted = { params?: unknown };

const CODES = {
  parse_error: -32700,
  invalid_request: -32600,
  method_not_found: -32601,
  invalid_params: -32602,
  internal_error: -32603,
  forbidden: -32001,
  not_found: -32002,
  conflict: -32003,
  limit_exceeded: -32004,
  storage_unavailable: -32005,
} satisfies Record<ErrorKind, number> & Record<string, number>;

/** Finds the id of a frame that is too large to parse, provided that the id comes before the params. */
function leadingId(frame: Buffer): Id {
  const [, id] = /^\s*\{[^{[]*?"id"\s*:\s*(0|[1-9]\d*|"[\w-]*")\s*,/.exec(`${frame.subarray(0, 200)}`) ?? [];
  return JSON.parse(id ?? "null") as Id;
}

function failure(id: Id, kind: keyof typeof CODES, message: string, faults?: Fault[]): string {
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    error: { code: CODES[kind], message, data: { kind, faults } },
  });
}

const isId = (id: unknown): id is Id => id === null || typeof id === "string" || typeof id === "number";
const isMethod = (name: string): name is MethodName => Object.hasOwn(METHODS, name);

/** Answers the requests of one connection. */
export class RpcResponder {
  readonly #log: Logger;
  readonly #peer: Peer;

  constructor(log: Logger, peer: Peer) {
    this.#log = log;
    this.#peer = peer;
  }

  /** Resolves with the text to send, or with nothing for a notification. */
  async answer(frame: Buffer): Promise<string | undefined> {
    if (frame.length > LIMITS.frame_bytes) {
      const message = `The frame is too large: ${frame.length} bytes, and the limit is ${LIMITS.frame_bytes}.`;
      return failure(leadingId(frame), "limit_exceeded", message);
    }
    if (!isUtf8(frame)) return failure(null, "parse_error", "The frame is not valid UTF-8.");
    const text = frame.toString();
    let message: unknown;
    try {
      message = JSON.parse(text);
    } catch (error) {
      return failure(null, "parse_error", `The frame is not valid JSON: ${messageOf(error)}`);
    }
    const quotedText = quoteInexactNumbers(text);
    const quoted = quotedText === text ? undefined : JSON.parse(quotedText);
    if (!Array.isArray(message)) return this.#answerOne(message, quoted);
    if (message.length === 0 || message.length > LIMITS.batch_requests) {
      return failure(null, "invalid_request", `A batch holds 1 to ${LIMITS.batch_requests} requests.`);
    }
    return this.#answerBatch(message, quoted);
  }

  async #answerBatch(requests: { id?: Id }[], quoted?: Quoted[]): Promise<string | undefined> {
    const peer = this.#peer;
    let bytes = 0;
    const answerIfRoom = async (request: { id?: Id }, index: number): Promise<string | undefined> => {
      const answer = await peer.queue
        .run(() => this.#answerOne(request, quoted?.[index]))
        .catch(() => undefined);
      if (answer === undefined) return undefined;
      if (answer.length > Math.max(LIMITS.batch_answer_bytes - bytes, LIMITS.small_answer_bytes)) {
        const message = "This was done, but its answer does not fit the batch's. Ask for it alone.";
        return failure(request.id ?? null, "limit_exceeded", message);
      }
      bytes += answer.length;
      peer.hold(answer.length);
      return answer;
    };
    const answers = (await Promise.all(requests.map(answerIfRoom))).filter(Boolean);
    peer.hold(-bytes);
    return answers.length > 0 ? `[${answers.join()}]` : undefined;
  }

  async #answerOne(request: unknown, quoted?: Quoted): Promise<string | undefined> {
    const { jsonrpc, id, method, params } = Object(request) as Record<string, unknown>;
    if (id !== undefined && !isId(id))
      return failure(null, "invalid_request", "The id must be a string or a number.");
    if (isTooDeep(request, LIMITS.json_depth + 2)) {
      return failure(
        id ?? null,
        "invalid_request",
        `The request is nested more than ${LIMITS.json_depth} levels deep.`,
      );
    }
    if (jsonrpc !== "2.0" || typeof method !== "string") {
      return failure(
        id ?? null,
        "invalid_request",
        'A request is an object with "jsonrpc": "2.0" and a "method".',
      );
    }
    const fault = quoted && inexactFault(params, quoted.params);
    const answer = fault
      ? failure(id ?? null, "invalid_params", describeFault(fault), [fault])
      : await this.#call(id ?? null, method, params);
    return id === undefined ? undefined : answer;
  }

  async #call(id: Id, method: string, params: unknown): Promise<string> {
    if (!isMethod(method)) {
      return failure(
        id,
        "method_not_found",
        `There is no method ${quote(method)}.${didYouMean(method, Object.keys(METHODS))}`,
      );
    }
    const { caller, queue } = this.#peer;
    try {
      const result = await queue.dispatch(caller, method, params);
      return JSON.stringify({ jsonrpc: "2.0", id, result });
    } catch (error) {
      if (error instanceof RequestError) return failure(id, error.kind, error.message, error.faults);
      this.#log.error({ err: error, method }, "a request failed");
      return failure(id, "internal_error", `The daemon could not do this: ${messageOf(error)}`);
    } finally {
      queue.release();
    }
  }
}
