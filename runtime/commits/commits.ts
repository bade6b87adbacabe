import { join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import type { Stage } from "../../sandbox/files/stage.ts";
import { messageOf, quote, RequestError } from "../base/errors.ts";
import type { Config } from "../config/config.ts";
import type { Machine } from "../config/machine.ts";
import type { BranchApply, PlanBranch, PlanCommits } from "../plans/plan-commits.ts";
import type { Stages } from "../plans/stages.ts";
import type { Store } from "../store/store.ts";
import type { Plan } from "../store/tables/plans.ts";
import { checkBranchName } from "./branch-names.ts";
import { removeUnusedRepository } from "./new-repository.ts";
import { StageCommits } from "./stage-commits.ts";
import { UserRepository } from "./user-repository.ts";

export interface CommitsParts {
  store: Store;
  stages: Stages;
  machine: Machine;
  config: Config;
  home: string;
}

/** Brings the commits of plans into the user's repositories. */
export class Commits implements PlanCommits {
  readonly #parts: CommitsParts;
  readonly #ofStage = new WeakMap<Stage, { commits: StageCommits; oneAtATime: LimitFunction }>();

  constructor(parts: CommitsParts) {
    this.#parts = parts;
  }

  async ofPlainApply(plan: Plan): Promise<BranchApply> {
    return (await this.#with(plan, (commits) => commits.ofPlainApply())) ?? { branches: [], warnings: [] };
  }

  async asBranch(plan: Plan, name: string): Promise<BranchApply> {
    checkBranchName(name);
    const refusal = (why: string): RequestError =>
      new RequestError(
        "conflict",
        `The plan cannot be put on the branch ${quote(name)}: ${why}. Apply without a branch.`,
      );
    const apply = await this.#with(plan, (commits) => commits.asBranch(name)).catch((error) => {
      throw error instanceof RequestError ? error : refusal(messageOf(error));
    });
    if (!apply) throw refusal("it has no workspace");
    return apply;
  }

  async create(plan: Plan, branches: PlanBranch[]): Promise<void> {
    if (branches.length === 0) return;
    const isMade = await this.#with(plan, (commits) => commits.create(branches).then(() => true));
    if (!isMade) throw new Error("the plan has ended");
  }

  async remove({ id, workspace }: Plan, branches: PlanBranch[]): Promise<string[]> {
    if (branches.length === 0 || workspace === null) return [];
    if (await removeUnusedRepository(workspace, id, branches)) return [];
    const repository = await UserRepository.of(workspace);
    return (await repository?.removeBranches(branches, `toolward: undo ${id}`)) ?? [];
  }

  /** Gives undefined for a plan that has no stage, or has one no longer. */
  async #with<Result>(
    plan: Plan,
    work: (commits: StageCommits) => Promise<Result>,
  ): Promise<Result | undefined> {
    const { store, stages, machine, config, home } = this.#parts;
    const isOpen = (): boolean => store.plans.get(plan.id).ended_ms === null;
    const stage = isOpen() ? stages.of(plan) : undefined;
    if (!stage) return undefined;
    const { commits, oneAtATime } = this.#ofStage.get(stage) ?? {
      commits: new StageCommits({
        plan,
        stage,
        folder: join(home, "stages", plan.id),
        machine,
        memory_mb: config.jail.memory_mb,
        revision: () => store.plans.get(plan.id).revision,
      }),
      oneAtATime: pLimit(1),
    };
    this.#ofStage.set(stage, { commits, oneAtATime });
    try {
      return await oneAtATime(() => (isOpen() ? work(commits) : undefined));
    } finally {
      if (!isOpen()) await stages.removeAgain(plan.id);
    }
  }
}
