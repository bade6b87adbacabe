import { execFileSync } from "node:child_process";
import { EventEmitter } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeFiles } from "../../support/system.ts";
import { Counts } from "./driver/counts.ts";
import { Daemon } from "./driver/daemon.ts";
import { Random } from "./driver/random.ts";
import { playRound } from "./driver/round.ts";
import { installTool, TOOLS } from "./driver/tools.ts";
import { startWitness } from "./driver/witness.ts";
import { SUBJECTS } from "./subjects/all.ts";

/** A round counts as hung if the daemon is not killed, and no subject ends a turn, for this long. */
const HUNG_MS = 300_000;

/**
 * Runs rounds of work and kills on one home. Each round's record is checked alone, so memory does not grow
 * with the campaign.
 */
export class Campaign {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "toolward-campaign-")));
  #daemon = new Daemon(this.folder);
  #moments = new EventEmitter().setMaxListeners(0);
  #witness;
  #random;
  #cast;
  /** How often each of the subjects' ways was played, and each of their moments was hit, in all rounds. */
  #counts = new Counts();
  #rounds = 0;
  #before = { head: { seq: 0, hash: "0".repeat(64) }, spent: 0 };

  /** With `only`, a list of names, just those subjects work, and the agents do not. */
  constructor(seed, only = undefined) {
    this.#cast = { subjects: SUBJECTS.filter(({ name }) => only?.includes(name) ?? true), hasAgents: !only };
    this.#random = new Random(`${seed}`);
    // The model of the workspace assumes this umask for new files.
    process.umask(0o022);
    writeFiles(this.folder, { "workspaces/canary": "not for tools" });
  }

  /**
   * Plays one round, and resolves with its record. Rejects if the daemon exits by itself, hangs or gives an
   * unexpected error.
   */
  play(kills) {
    return this.#playRound(kills, { ...this.#cast, fewestPlans: 0 });
  }

  /** Plays a round without kills or subjects. It does about the same work however slow the machine is. */
  playCalmly(fewestPlans) {
    return this.#playRound(0, { subjects: [], hasAgents: true, fewestPlans });
  }

  async #playRound(kills, cast) {
    const daemon = this.#daemon;
    this.#witness ??= await startWitness(this.#moments);
    for (const name of Object.keys(TOOLS)) installTool(daemon.tools, name, this.#witness.host);
    const { promise: failure, reject: fail } = Promise.withResolvers();
    using watchdog = setTimeout(() => fail(new Error("the round is hung")), HUNG_MS);
    const workspaces = join(this.folder, "workspaces");
    const canary = join(workspaces, "canary");
    const setting = {
      ...cast,
      folder: this.folder,
      counts: this.#counts,
      daemon,
      witness: this.#witness,
      moments: this.#moments,
      workspaces,
      canary,
      fail,
    };
    const round = playRound(setting, this.#random.fork(this.#rounds++), kills, this.#before);
    for (const progress of ["killed", "turn ended"]) this.#moments.on(progress, () => watchdog.refresh());
    if (kills === 0) this.#moments.on("transfer", () => watchdog.refresh());
    const record = await Promise.race([round, failure, daemon.failure]);
    const { seq, hash } = record.account.events.at(-1);
    this.#before = { head: { seq, hash }, spent: record.account.status.spend.total };
    return record;
  }

  async stop() {
    await this.#daemon.retire();
    this.#witness?.close();
  }

  /** Saves a round's record beside the home and the workspaces, for the study of a violation. */
  keep(record) {
    writeFiles(this.folder, { "record.json": JSON.stringify(record) });
  }

  remove() {
    // Some of the workspaces' folders are read-only.
    execFileSync("chmod", ["-R", "u+rwX", this.folder]);
    rmSync(this.folder, { recursive: true });
  }
}
