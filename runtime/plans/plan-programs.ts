import { messageOf, RequestError } from "../base/errors.ts";

/** What a rollback and an apply need of the programs in a plan's jail. Those lie above them, and cannot be imported. */
export interface PlanPrograms {
  /** Stages what they have written since that was last done. `isStageHeld`: the caller holds the plan's lock. */
  catchUp(plan: string, isStageHeld?: boolean): Promise<void>;
  /** Shows the stage as it is now to those that may write, which would otherwise bring back what it no longer holds. */
  showStage(plan: string): Promise<void>;
  /** Whether the plan has background processes running. */
  hasProcesses(plan: string): boolean;
  /** Resolves with the ids of the processes that it has stopped. */
  stopAllOf(plan: string, reason: string): Promise<string[]>;
}

/** MCP servers outlive a change of the stage. `done` tells the caller what has happened even so. */
export function showStageAfter(done: string, programs: PlanPrograms, plan: string): Promise<void> {
  return programs.showStage(plan).catch((error) => {
    throw new RequestError("conflict", `${done} ${messageOf(error)}`);
  });
}
