import type { AttemptServices, Outcome } from "./outcome.ts";
import type { Permit } from "./permit.ts";

/** A place where tools run, such as isolates or MCP servers. It starts nothing without a permit. */
export interface Executor<Services extends AttemptServices = AttemptServices> {
  /**
   * Makes one attempt, and calls `permit.redeem` before any of the tool runs. When the permit is revoked, it
   * stops the attempt and resolves with that failure.
   */
  run(permit: Permit, services: Services): Promise<Outcome>;
  /** Frees all that it keeps for a plan that has ended. */
  release(plan: string, reason: string): Promise<void>;
  close(): Promise<void>;
}
