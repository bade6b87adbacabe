import { readFileSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { fromText, isWithin } from "../../sandbox/files/tree/paths.ts";
import { Bubblewrap } from "../../sandbox/process/bubblewrap/bubblewrap.ts";
import type { Launcher } from "../../sandbox/process/launcher.ts";
import { NoJail } from "../../sandbox/process/no-jail.ts";
import { PipeSupply } from "../../sandbox/process/pipes.ts";
import { TemporaryJail } from "../../sandbox/process/temporary-jail.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Config } from "./config.ts";

/** An outside program, or what to do about its absence. */
export type OutsideProgram = { path: string; remedy?: undefined } | { path?: undefined; remedy: string };

export interface OutsidePrograms {
  ripgrep: OutsideProgram;
  bubblewrap: OutsideProgram;
}

/** The folders on which something is mounted, with one character for each byte. */
function mountPoints(): string[] {
  const fields = readFileSync("/proc/self/mountinfo", "latin1").matchAll(/^(?:\S+ ){4}(\S+)/gm);
  // The kernel writes a space, a tab, a line break and a backslash in octal.
  const decode = (_: string, octal: string): string => String.fromCharCode(Number.parseInt(octal, 8));
  return [...fields].map(([, path = ""]) => path.replace(/\\(\d{3})/g, decode));
}

/** What this machine can confine, as found by trying. */
export class Machine {
  readonly programs: OutsidePrograms;
  /** What makes jails, or why there are none and what to do. */
  readonly jail: Bubblewrap | string;
  readonly unconfined: NoJail;
  readonly #home: string;
  readonly #overlayProblems = new LRUCache<string, Promise<string | undefined>>({ max: LIMITS.list_entries });

  private constructor(home: string, programs: OutsidePrograms, jail: Bubblewrap | string, pipes: PipeSupply) {
    this.#home = home;
    this.programs = programs;
    this.jail = jail;
    this.unconfined = new NoJail(pipes);
  }

  static async probe(home: string, config: Config, programs: OutsidePrograms): Promise<Machine> {
    const pipes = new PipeSupply(home);
    const { bubblewrap, ripgrep } = programs;
    const own_programs = [process.execPath, ...(ripgrep.path ? [ripgrep.path] : [])];
    const settings = {
      home,
      own_programs,
      // Getters, so that a new jail has the config as it is then.
      get read_paths() {
        return config.jail.read_paths;
      },
      get env() {
        return config.jail.env;
      },
    };
    const jail =
      bubblewrap.path === undefined
        ? bubblewrap.remedy
        : await Bubblewrap.probe(bubblewrap.path, settings, pipes).catch(messageOf);
    return new Machine(home, programs, jail, pipes);
  }

  get launcher(): Launcher {
    return typeof this.jail === "string" ? this.unconfined : this.jail;
  }

  /** A jail that belongs to no plan, or no jail if the machine has none. */
  openTemporaryJail(workspace?: string): Promise<TemporaryJail> {
    return TemporaryJail.open(this.launcher, this.#home, workspace);
  }

  /** Why commands in this workspace cannot run on an overlay now, if they cannot. */
  async overlayProblem(workspace: string): Promise<string | undefined> {
    if (typeof this.jail === "string") return "there is no jail";
    if (isWithin(workspace, this.#home)) return "the Toolward home lies inside the workspace";
    const root = fromText(workspace);
    if (mountPoints().some((path) => path !== root && isWithin(root, path)))
      return "something is mounted inside the workspace";
    const problem = this.#overlayProblems.get(workspace) ?? this.jail.overlayProblem(workspace);
    this.#overlayProblems.set(workspace, problem);
    // A probe also fails while the machine is short of processes or descriptors, so only a success is kept.
    void problem.then((failed) => failed && this.#overlayProblems.delete(workspace));
    return problem;
  }
}
