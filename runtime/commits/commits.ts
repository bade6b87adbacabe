import type { Logger } from "pino";
import type { Config } from "../config/config.ts";
import type { Machine } from "../config/machine.ts";
import type { PlanJails } from "../jails/plan-jails.ts";
import type { PlanBranch, PlanCommits } from "../plans/plan-commits.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";

export interface CommitsParts {
  store: Store;
  stages: Stages;
  jails: PlanJails;
  machine: Machine;
  config: Config;
  home: string;
  log: Logger;
}

export class Commits implements PlanCommits {
  constructor(_parts: CommitsParts) {}

  async branchesOf(): Promise<PlanBranch[]> {
    return [];
  }

  async warningsOf(): Promise<string[]> {
    return [];
  }

  async asBranch(): Promise<PlanBranch[]> {
    throw new Error("not built yet");
  }

  async create(): Promise<void> {}

  async remove(): Promise<string[]> {
    return [];
  }
}
