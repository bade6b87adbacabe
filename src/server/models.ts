// The model proxy's HTTP side: /models/NAME/...
import type { IncomingMessage, ServerResponse } from "node:http";
import { finished } from "node:stream";
import { type ErrorKind, messageOf, RequestError } from "../../runtime/base/errors.ts";
import { errorBody, ModelError } from "../../runtime/models/model-error.ts";
import type { Models } from "../../runtime/models/models.ts";
import { bearerTokenIn, HttpError } from "./access.ts";

export interface ModelCaller {
  session: string;
  /** Set if the token is good for one plan only. */
  plan?: string | undefined;
}

const ADDRESS = /^\/models\/([^/?]*)([^?]*)\??(.*)$/;

/** At this status Codex goes on over plain HTTP. */
export const NO_WEBSOCKET = new HttpError(426, "Models are not served over WebSockets. Use plain HTTP.");

const STATUS_OF: Partial<Record<ErrorKind, number>> = { conflict: 400, storage_unavailable: 503 };

function statusOf(error: unknown): number {
  if (error instanceof HttpError) return error.status;
  return (error instanceof RequestError && STATUS_OF[error.kind]) || 500;
}

export const isForModels = ({ url = "" }: IncomingMessage): boolean => ADDRESS.test(url);

/** The token that a request bears as its API key, wherever its API puts that. */
export function modelTokenIn({ headers, url = "" }: IncomingMessage): string | undefined {
  const places = [
    headers["x-api-key"],
    headers["x-goog-api-key"],
    bearerTokenIn(headers),
    new URLSearchParams(ADDRESS.exec(url)?.[3]).get("key"),
  ];
  return places.find(Boolean)?.toString();
}

export class ModelEndpoint {
  readonly #models: Models;

  constructor(models: Models) {
    this.#models = models;
  }

  /** Never rejects. */
  async serve(caller: ModelCaller, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { session } = caller;
    const [, provider = "", path = "", query = ""] = ADDRESS.exec(request.url ?? "") ?? [];
    const plan = caller.plan ?? request.headers["toolward-plan"]?.toString();
    try {
      if (/websocket/i.test(request.headers.upgrade ?? "")) throw NO_WEBSOCKET;
      await this.#models.forward(
        { session, plan, mayBorrow: caller.plan !== undefined, provider, path, query },
        request,
        response,
      );
      response.end();
    } catch (error) {
      this.refuse(error, request, response, session);
    }
  }

  /** Answers in the error shape of the provider's API. An `HttpError` keeps its status. */
  refuse(cause: unknown, request: IncomingMessage, response: ServerResponse, session?: string): void {
    // A reply that has begun must not look whole.
    if (response.headersSent) return void request.socket.destroySoon();
    const error =
      cause instanceof ModelError ? cause : new ModelError(statusOf(cause), "refused", messageOf(cause));
    const api = this.#models.apiOf(session, ADDRESS.exec(request.url ?? "")?.[1] ?? "") ?? "openai";
    const body = Buffer.from(JSON.stringify(errorBody(api, error)));
    response.writeHead(error.status, { "content-type": "application/json", "content-length": body.length });
    response.write(body);
    // The end may close the socket. A client that is still sending would then get a reset, and not the answer.
    finished(request.resume(), () => response.end());
  }
}
