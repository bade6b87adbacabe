import type { ModelApi } from "../config/model-config.ts";

/** Toolward's own answer to a request that no model has answered. */
export class ModelError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export const badRequest = (message: string): ModelError => new ModelError(400, "invalid_request", message);

/** What Anthropic and Google call each status. */
const KINDS: Record<number, [anthropic: string, google: string]> = {
  401: ["authentication_error", "UNAUTHENTICATED"],
  402: ["billing_error", "FAILED_PRECONDITION"],
  403: ["permission_error", "PERMISSION_DENIED"],
  404: ["not_found_error", "NOT_FOUND"],
  413: ["request_too_large", "INVALID_ARGUMENT"],
  429: ["rate_limit_error", "RESOURCE_EXHAUSTED"],
};

/** The error in the shape that the API's own clients can read. */
export function errorBody(api: ModelApi, { status, code, message: text }: ModelError): object {
  const message = `Toolward: ${text}`;
  const [type, google] =
    KINDS[status] ??
    (status < 500 ? ["invalid_request_error", "INVALID_ARGUMENT"] : ["api_error", "UNAVAILABLE"]);
  if (api === "anthropic") return { type: "error", error: { type, message } };
  if (api === "gemini") return { error: { code: status, message, status: google } };
  return { error: { message, type, param: null, code } };
}
