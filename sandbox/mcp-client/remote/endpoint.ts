// What the daemon knows of a remote server. This file does not load the SDK.

/** What a server says when it turns a token away. */
export interface Challenge {
  resourceMetadataUrl?: URL | undefined;
  scope?: string | undefined;
  /** The token is good, but does not allow this request. */
  lacksScope: boolean;
}

/** Only the user can help. The message names the command. */
export class LoginNeeded extends Error {}

/** A server's login, as its connections use it. */
export interface Login {
  /** What must never be passed on, if a server echoes it. */
  secrets(): string[];
  /** The token to send now, if there is one. */
  token(): string | undefined;
  /** Renews a token that is about to expire. */
  prepare(): Promise<void>;
  /** Whether there is now a token to try in place of the one that was refused. */
  replace(refused: string | undefined): Promise<boolean>;
  /** Notes that the user has to log in. */
  demand(challenge: Challenge): LoginNeeded;
  /** Notes that the server has taken a token, or run a call without one. */
  confirm(): void;
}

/** All connections to one server share this. */
export interface RemoteEndpoint {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly transport: "http" | "sse" | undefined;
  readonly revision: "2026-07-28" | undefined;
  /** Undefined where the config's own header authorizes. */
  readonly login: Login | undefined;
  /** The end of the pause that the server has asked for with `Retry-After`. */
  pausedUntil_ms: number;
}
