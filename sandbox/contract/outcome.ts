export interface Failure {
  code: string;
  message: string;
  stack?: string;
  /** The whole answer of an MCP server that has reported an error. */
  output?: unknown;
  /** Another attempt might succeed. The gate decides whether one is allowed. */
  retryable?: boolean;
  /** The call is known not to have reached its server. */
  wasNotSent?: boolean;
  /** The daemon failed a call that was under way, so this is not the tool's word that nothing happened. */
  wasUnderWay?: boolean;
}

/** How one attempt ended. `usd` is what the tool reported with `ctx.cost`, if it did. */
export type Outcome = ({ output: unknown; failure?: undefined } | { failure: Failure }) & {
  usd?: number;
  /** For a request to a model, what `usd` has paid for. */
  tokens?: Record<"input" | "output" | "cache_read" | "cache_write", number>;
};

export interface Progress {
  done?: number;
  total?: number;
  message?: string;
}

/** An attempt's time limit. */
export interface Clock {
  /** Stops the clock until the result is disposed of. Work that the tool itself does meanwhile still counts. */
  pause(): Disposable;
}

/** What the daemon does when one attempt's tool uses its `ctx`. */
export interface AttemptServices {
  log(message: string): void;
  progress(progress: Progress): void;
  /** The running total of the tool's cost reports. */
  cost(usd: number): void;
  call(method: string, params: unknown, clock: Clock): Promise<unknown>;
}
