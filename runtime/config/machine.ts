import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Strategy } from "../../sandbox/files/stage.ts";
import { isWithin } from "../../sandbox/files/tree/paths.ts";
import { BubblewrapJail } from "../../sandbox/process/bubblewrap/jail.ts";
import type { Jail, Launcher } from "../../sandbox/process/launcher.ts";
import { NO_JAIL } from "../../sandbox/process/no-jail.ts";
import { makePipesUnder } from "../../sandbox/process/pipes.ts";
import { messageOf } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "./config.ts";

/** An outside program, or what to do about its absence. */
export type OutsideProgram = { path: string; remedy?: undefined } | { path?: undefined; remedy: string };

export interface OutsidePrograms {
  ripgrep: OutsideProgram;
  bubblewrap: OutsideProgram;
}

/** What this machine can confine, as found by trying. */
export class Machine {
  readonly programs: OutsidePrograms;
  /** The jail, or why there is none and what to do. */
  readonly jail: Jail | string;
  readonly #home: string;
  readonly #config: Config;
  readonly #overlayProblems = new LRUCache<string, Promise<string | undefined>>({ max: LIMITS.list_entries });

  private constructor(home: string, config: Config, programs: OutsidePrograms, jail: Jail | string) {
    this.#home = home;
    this.#config = config;
    this.programs = programs;
    this.jail = jail;
  }

  static async probe(home: string, config: Config, programs: OutsidePrograms): Promise<Machine> {
    makePipesUnder(home);
    const { bubblewrap } = programs;
    const jail =
      bubblewrap.path === undefined
        ? bubblewrap.remedy
        : await BubblewrapJail.open(bubblewrap.path, { home, ...config.jail }).catch(messageOf);
    return new Machine(home, config, programs, jail);
  }

  get launcher(): Launcher {
    return typeof this.jail === "string" ? NO_JAIL : this.jail;
  }

  /** Why commands in this workspace cannot run on an overlay, if they cannot. */
  async overlayProblem(workspace: string): Promise<string | undefined> {
    if (typeof this.jail === "string") return "there is no jail";
    if (isWithin(workspace, this.#home)) return "the Toolward home lies inside the workspace";
    const problem =
      this.#overlayProblems.get(workspace) ??
      this.jail.overlayProblem(workspace, join(this.#home, "stages", newId("pln")));
    this.#overlayProblems.set(workspace, problem);
    // A probe also fails while the machine is short of processes or descriptors, so only a success is kept.
    void problem
      .then(Boolean, () => true)
      .then((failed) => failed && this.#overlayProblems.delete(workspace));
    return problem;
  }

  async strategyFor(workspace: string): Promise<Strategy> {
    const { stage } = this.#config;
    if (stage === "copy") return stage;
    const problem = await this.overlayProblem(workspace);
    if (problem && stage === "overlay")
      throw new Error(`The config says \`stage: overlay\`, and none can be had: ${problem}.`);
    return problem ? "copy" : "overlay";
  }
}
