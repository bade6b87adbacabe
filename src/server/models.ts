// The model proxy's HTTP side: /models/NAME/...
import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../runtime/base/errors.ts";
import { errorBody, ModelError } from "../../runtime/models/model-error.ts";
import type { Models } from "../../runtime/models/models.ts";
import { HttpError } from "./access.ts";

export interface ModelCaller {
  session: string;
  /** Set if the token is good for one plan only. */
  plan?: string | undefined;
}

const ADDRESS = /^\/models\/([^/?]*)([^?]*)\??(.*)$/;

export const isForModels = ({ url = "" }: IncomingMessage): boolean => ADDRESS.test(url);

/** The token that a request bears as its API key, wherever its API puts that. */
export function modelTokenIn({ headers, url = "" }: IncomingMessage): string | undefined {
  const places = [
    headers["x-api-key"],
    headers["x-goog-api-key"],
    /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1],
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
    this.refuse(new HttpError(503, "No model is served."), request, response, caller.session);
  }

  /** Answers in the error shape of the provider's API. An `HttpError` keeps its status. */
  refuse(cause: unknown, request: IncomingMessage, response: ServerResponse, session?: string): void {
    const status = cause instanceof HttpError ? cause.status : 500;
    const error = cause instanceof ModelError ? cause : new ModelError(status, "refused", messageOf(cause));
    const api = this.#models.apiOf(session, ADDRESS.exec(request.url ?? "")?.[1] ?? "") ?? "openai";
    response
      .writeHead(error.status, { "content-type": "application/json" })
      .end(JSON.stringify(errorBody(api, error)));
  }
}
