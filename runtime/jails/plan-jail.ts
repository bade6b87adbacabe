import { isDeepStrictEqual } from "node:util";
import { FairSlots } from "../../sandbox/base/fair-slots.ts";
import { diskUsage } from "../../sandbox/files/disk/disk.ts";
import type { DiskQuota } from "../../sandbox/files/disk/disk-quota.ts";
import type { Stage } from "../../sandbox/files/stage.ts";
import { jailFailure } from "../../sandbox/process/command.ts";
import type { Jail, Launcher, OperatorCommand } from "../../sandbox/process/launcher.ts";
import { bytesWrittenBy } from "../../sandbox/process/open-files.ts";
import { messageOf } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import type { Plan } from "../store/tables/plans.ts";
import { JailedProgram, type ProgramTerms } from "./jailed-program.ts";
import { PlanNetwork, type PlanNetworkParts } from "./network/plan-network.ts";
import { PlanFiles, type PlanFilesParts, type WritingJob } from "./plan-files.ts";

export interface PlanJailParts extends PlanFilesParts, PlanNetworkParts {
  launcher: Launcher;
}

export interface IdleListener {
  /** The jail runs, and its last program has gone. */
  idle(jail: PlanJail): void;
  busy(jail: PlanJail): void;
}

const FREED = "large files in /tmp and HOME, and the package caches, were removed";

const bytesOf = ({ handle }: JailedProgram): number => (handle ? bytesWrittenBy(handle) : 0);

/** A plan's jail, which is started for its first program, and may be stopped whenever it has none. */
export class PlanJail {
  /** Undefined for a plan without a workspace. */
  readonly files: PlanFiles | undefined;
  /** Undefined on a machine without a jail. */
  readonly network: PlanNetwork | undefined;
  readonly #parts: PlanJailParts;
  readonly #plan: Plan;
  readonly #listener: IdleListener;
  readonly #stage: Stage | undefined;
  readonly #quota: DiskQuota;
  readonly #commandSlots = new FairSlots(LIMITS.commands_per_plan);
  /** Each program, with the bytes that it had written when the newest one came. */
  readonly #programs = new Map<JailedProgram, number>();
  /** The programs, and those that wait to be admitted. */
  #users = 0;
  #opening: Promise<Jail> | undefined;
  #closing: Promise<unknown> = Promise.resolve();
  #diskWatch: Disposable | undefined;
  #command: OperatorCommand | undefined;
  /** What earlier plans have left in the command's own folder, which is not this one's to answer for. */
  #inheritedBytes = Promise.resolve(0);

  constructor(parts: PlanJailParts, plan: Plan, listener: IdleListener) {
    this.#parts = parts;
    this.#plan = plan;
    this.#listener = listener;
    this.#stage = parts.stages.of(plan);
    this.#quota = parts.stages.quotaOf(plan);
    this.files = this.#stage && new PlanFiles(parts, plan, this.#stage);
    this.network = parts.launcher.isJail ? new PlanNetwork(parts, plan) : undefined;
  }

  /** Makes a place for one program, with the files as `job` has left them so far. A command may have to wait. */
  async admit(terms: ProgramTerms, signal: AbortSignal, job?: WritingJob): Promise<JailedProgram> {
    using taken = new DisposableStack();
    if (!terms.isLasting) taken.use(await this.#commandSlots.acquire("plan", signal));
    taken.use(this.#use());
    const jail = await this.#open();
    this.#diskWatch ??= this.#quota.watch(
      async () => (await this.#bytesBesideFiles(jail)) + ((await this.files?.writtenBytes()) ?? 0),
      ({ message }) => this.#endDiskHog(jail, message),
    );
    const network = taken.use(this.network?.of(jail).join(terms));
    const place = {
      starter: jail,
      network,
      isConfined: this.#parts.launcher.isJail,
      release: () => held.dispose(),
    };
    const program = new JailedProgram(terms, place);
    const stage = terms.access === "none" ? undefined : this.#stage;
    if (stage && this.#parts.stages.isInPlace(stage)) {
      const { root } = stage.tree;
      program.mount = { at: root, folder: root, writable: terms.access === "write" };
    } else if (stage) {
      program.mount = await this.files?.admit(program, jail, job);
      taken.defer(() => this.files?.dismiss(program));
    }
    await network?.ready;
    for (const each of [...this.#programs.keys(), program]) this.#programs.set(each, bytesOf(each));
    taken.defer(() => void this.#programs.delete(program));
    const held = taken.move();
    return program;
  }

  /** What a jail shows is fixed as it starts, so one that runs without what this command needs is stopped. */
  async prepareFor(command: OperatorCommand): Promise<void> {
    if (isDeepStrictEqual(command, this.#command)) return;
    this.#command = command;
    this.#inheritedBytes = command.own_folder
      ? diskUsage(command.own_folder).catch(() => 0)
      : Promise.resolve(0);
    if (!this.#opening) return;
    const reason = "its jail had to be started again for a wrapped program";
    await Promise.all([...this.#programs.keys()].map((program) => program.end(reason)));
    await this.stop();
  }

  /** Kills whatever still runs. /tmp, HOME and the files are kept for the next start. */
  stop(): Promise<unknown> {
    const opening = this.#opening;
    this.#opening = undefined;
    this.#closing = Promise.allSettled([
      this.#closing,
      (async () => {
        await this.files?.idle();
        await (await opening)?.close();
      })(),
    ]);
    return this.#closing;
  }

  #use(): Disposable {
    if (this.#users++ === 0) this.#listener.busy(this);
    return {
      [Symbol.dispose]: () => {
        if (--this.#users > 0) return;
        this.#diskWatch?.[Symbol.dispose]();
        this.#diskWatch = undefined;
        this.#listener.idle(this);
      },
    };
  }

  async #open(): Promise<Jail> {
    const { launcher, stages } = this.#parts;
    this.#opening ??= this.#closing.then(() =>
      launcher.open({ ...stages.jailSpecOf(this.#plan), command: this.#command }),
    );
    const opening = this.#opening;
    const jail = await opening.catch((error) => {
      if (this.#opening === opening) this.#opening = undefined;
      throw jailFailure(messageOf(error));
    });
    if (jail.isRunning) return jail;
    // Something outside has killed it.
    if (this.#opening === opening) void this.stop();
    return this.#open();
  }

  async #bytesBesideFiles({ lastingFolders }: Jail): Promise<number> {
    const sizes = await Promise.all(lastingFolders.concat(this.#command?.own_folder ?? []).map(diskUsage));
    return Math.max(0, sizes.reduce((sum, bytes) => sum + bytes, 0) - (await this.#inheritedBytes));
  }

  /** Ends the program that has lately written the most, and frees the space that it took. */
  async #endDiskHog(jail: Jail, why: string): Promise<void> {
    const written = [...this.#programs].map(([program, before]) => ({
      program,
      bytes: bytesOf(program) - before,
    }));
    // Among equals the newest is taken, since the disk had room before it came.
    const hog = written.reverse().sort((a, b) => b.bytes - a.bytes)[0]?.program;
    if (!hog) return;
    const [beside, inFiles = 0] = await Promise.all([
      this.#bytesBesideFiles(jail),
      this.files?.writtenBytes(),
    ]);
    const mustFree = beside > Math.max(inFiles, LIMITS.large_temporary_bytes);
    const dropping = hog.isLasting && this.files?.dropWritesOf(hog);
    await hog.end(mustFree ? `${why}; ${FREED}` : why);
    await Promise.all([dropping, mustFree && jail.freeSpace()]);
  }
}
