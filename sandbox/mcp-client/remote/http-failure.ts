import { STATUS_CODES } from "node:http";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { truncateLine } from "../../base/log-line.ts";
import type { Challenge } from "./endpoint.ts";

/**
 * With these a server says that it has not acted on a request.
 * The others, such as 408, 409 and all from 500, may also come from work that was begun.
 */
const REFUSALS = [
  400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 422, 426, 428, 429, 431, 451,
];

/** `Retry-After` is a number of seconds, or a date. */
function pauseOf(headers: Headers): number | undefined {
  const asked = headers.get("retry-after") ?? "";
  const pause_ms = /^[\d.]+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  return Number.isNaN(pause_ms)
    ? undefined
    : Math.min(Math.max(0, pause_ms), SANDBOX_LIMITS.mcp_retry_after_ms);
}

function challengeOf(response: Response): Challenge | undefined {
  const { resourceMetadataUrl, scope, error } = extractWWWAuthenticateParams(response);
  const lacksScope = response.status === 403 && error === "insufficient_scope";
  return response.status === 401 || lacksScope ? { resourceMetadataUrl, scope, lacksScope } : undefined;
}

/** A page of HTML says nothing that the status does not. */
function wordsOf({ headers }: Response, body: string): string {
  const words = headers.get("content-type")?.includes("html") ? "" : body.replace(/\s+/g, " ").trim();
  return words && `: ${words}`;
}

/** A server has answered with a status of 400 or more. */
export class HttpFailure extends Error {
  readonly status: number;
  readonly pause_ms: number | undefined;
  readonly challenge: Challenge | undefined;
  /** Whether it names a way to authenticate. */
  readonly namesScheme: boolean;
  readonly #token: string | undefined;

  /** `token` is the one that the request carried. */
  constructor(response: Response, body: string, token: string | undefined) {
    const { status, headers } = response;
    super(truncateLine(`HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim() + wordsOf(response, body)));
    this.status = status;
    this.pause_ms = status === 429 || status === 503 || status === 403 ? pauseOf(headers) : undefined;
    this.challenge = challengeOf(response);
    this.namesScheme = headers.has("www-authenticate");
    this.#token = token;
  }

  /** No field, so that a log of the error cannot show it. */
  token(): string | undefined {
    return this.#token;
  }

  get isRefusal(): boolean {
    return REFUSALS.includes(this.status);
  }
}
