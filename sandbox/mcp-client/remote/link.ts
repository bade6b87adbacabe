import { setTimeout as sleep } from "node:timers/promises";
import { SdkHttpError } from "@modelcontextprotocol/client";
import { SANDBOX_LIMITS } from "../../base/limits.ts";
import { outwardFetch } from "../../net/outward-fetch.ts";
import { boundedResponse } from "./bounded-response.ts";
import type { RemoteEndpoint } from "./endpoint.ts";
import { HttpFailure } from "./http-failure.ts";
import { withoutKeys, withoutTokens } from "./scrubbing.ts";

/** The HTTP beneath a connection to a remote server: its token, its refusals and the pauses that it asks for. */
export class RemoteLink {
  readonly endpoint: RemoteEndpoint;

  constructor(endpoint: RemoteEndpoint) {
    this.endpoint = endpoint;
  }

  /**
   * For the SDK, which follows redirects only within the server's origin.
   * It throws an `HttpFailure` for a status of 400 or more.
   */
  readonly fetch = async (url: string | URL, init: RequestInit = {}): Promise<Response> => {
    const { login } = this.endpoint;
    const headers = new Headers(init.headers);
    const token = login?.token();
    if (token) headers.set("authorization", `Bearer ${token}`);
    const tokens = (): string[] => [...(token ? [token] : []), ...(login?.secrets() ?? [])];
    const response = boundedResponse(await outwardFetch(url, { ...init, headers }), (text) =>
      withoutTokens(text, tokens()),
    );
    if (response.ok && token) login?.confirm();
    // From this answer the SDK learns which revisions the server speaks.
    const isNegotiation = response.status === 400 && headers.get("mcp-method") === "server/discover";
    if (response.status < 400 || isNegotiation) return response;
    const body = await response.text().catch(() => "");
    throw new HttpFailure(response, withoutKeys(body, this.endpoint, tokens()), token);
  };

  /**
   * Does the work once any pause is over and the token is fresh. If the server refuses it, and a new token or a
   * short pause may help, it is done once more for each.
   */
  async attempt<Value>(work: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const { endpoint } = this;
    let hasRenewed = false;
    let hasPaused = false;
    for (;;) {
      await this.#waitOutPause(signal);
      await endpoint.login?.prepare();
      signal?.throwIfAborted();
      try {
        return await work();
      } catch (failure) {
        // Its words name where the redirect leads, which may repeat a key in the server's address.
        if (failure instanceof SdkHttpError) failure.message = withoutKeys(failure.message, endpoint, []);
        if (!(failure instanceof HttpFailure)) throw failure;
        const { pause_ms, challenge } = failure;
        if (pause_ms !== undefined) {
          endpoint.pausedUntil_ms = Math.max(endpoint.pausedUntil_ms, Date.now() + pause_ms);
          if (hasPaused || !failure.isRefusal || pause_ms > SANDBOX_LIMITS.mcp_retry_wait_ms)
            throw Object.assign(failure, { message: `${failure.message} (${comeBackIn(pause_ms)})` });
          hasPaused = true;
          continue;
        }
        // A server that names no way to log in has refused the key in the config.
        const login =
          failure.namesScheme || Object.keys(endpoint.headers).length === 0 ? endpoint.login : undefined;
        if (!challenge || !login) throw failure;
        if (hasRenewed || challenge.lacksScope || !(await login.replace(failure.token())))
          throw login.demand(challenge);
        hasRenewed = true;
      }
    }
  }

  async #waitOutPause(signal: AbortSignal | undefined): Promise<void> {
    for (let left_ms = this.#pauseLeft_ms; left_ms > 0; left_ms = this.#pauseLeft_ms) {
      if (left_ms > SANDBOX_LIMITS.mcp_retry_wait_ms)
        throw new Error(`it has asked for a pause with Retry-After (${comeBackIn(left_ms)})`);
      await sleep(left_ms, undefined, { signal });
    }
  }

  get #pauseLeft_ms(): number {
    return this.endpoint.pausedUntil_ms - Date.now();
  }
}

const comeBackIn = (pause_ms: number): string => `try again in ${Math.ceil(pause_ms / 1000)} s`;
