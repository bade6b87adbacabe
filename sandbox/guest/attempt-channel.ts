/**
 * What a tool's `ctx` needs from its attempt:
 * ways to reach the daemon, and to learn that the job was stopped.
 */
export interface AttemptChannel {
  readonly signal: AbortSignal;
  log(parts: unknown[]): void;
  progress(done: unknown, total: unknown, message: unknown): void;
  cost(usd: number): void;
  call<Result>(method: string, params: unknown): Promise<Result>;
}
