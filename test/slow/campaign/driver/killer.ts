// Starts the daemon, and kills it or one of its hosts at moments that the seed chooses.
import { on, once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive } from "../../../support/system.ts";
import { changeIn, foldersOnDisk } from "./folder-changes.ts";
import { installTool } from "./tools.ts";
import { isTemporary } from "./trees.ts";

/**
 * The moments at which kills are aimed. A second entry aims another kill at the next daemon, while it starts.
 * The list is used again when it runs out.
 */
const DECK = [
  ["any moment"],
  ["effect"],
  ["answer"],
  ["many transfers"],
  ["transfer"],
  ["transfer beside a person"],
  ["transfer", "take-back"],
  ["transfer", "take-back"],
  ["any moment", "start"],
  ...Array(4).fill(["subject"]),
];
/** For a campaign without agents. */
const SUBJECTS_DECK = [["any moment", "start"], ...Array(4).fill(["subject"])];
/** A subject's moment is passed over for this long, for each kill by which it leads the moment that has had fewest. */
const PASS_OVER_MS = 500;
const LONGEST_PASS_OVER_MS = 2000;
/** Each session has a host of its own, so a killed host may fail only one. */
const MAX_HOSTS = 32;
/** If the moment that a kill waits for has not come by then, the kill happens anyway. */
const AIM_MS = 15_000;
/** Frequent kills let few plans reach their apply, so some daemons live for this many applies and undos. */
const MANY_TRANSFERS = 40;
const HOST_DEATH_MS = 60_000;
const ROOMY_USD = 1000;

export class Killer {
  #world;
  #random;
  #edition = 0;
  #spentToday;
  #start_ms = 0;
  #hosts = new Set();
  /** The apply or undo that the last kill was aimed at. */
  #transfer;

  constructor(world, random) {
    this.#world = world;
    this.#random = random;
    this.#spentToday = world.record.before.spent;
  }

  /** Starts a daemon. With `isLean`, little of its daily cap is left. */
  async start(isLean = false) {
    const { daemon, record, witness, config } = this.#world;
    if (this.#random.chance(0.7)) this.#edition++;
    for (const name of ["guarded", "changing"]) installTool(daemon.tools, name, witness.host, this.#edition);
    const room = isLean ? this.#random.int(0, 30) / 1000 : ROOMY_USD;
    const max_daily_cost = Number((this.#spentToday + room).toFixed(3));
    const life = { since_ms: Date.now(), max_daily_cost, edition: this.#edition, hostKills: 0 };
    record.lives.push(life);
    const limits = { max_daily_cost, max_running_jobs_per_session: 6, max_hosts: MAX_HOSTS };
    await daemon.start({ ...config, ...limits }, record.errors);
    if (daemon.isReady) this.#start_ms = Date.now() - life.since_ms;
  }

  /**
   * Makes the round's kills. A daemon is ready before and after. Hosts never get more kills than the daemon.
   */
  async run(kills) {
    const { record, hasAgents } = this.#world;
    const hasMore = () => record.kills.length < kills;
    const hostKills = () => record.kills.filter(({ aim }) => aim === "host").length;
    const cards = [];
    const deal = () =>
      cards.length > 0 || cards.push(...this.#random.shuffled(hasAgents ? DECK : SUBJECTS_DECK));
    while (hasMore()) {
      deal();
      const [aim, sequel] = cards.shift();
      await this.#killDaemon(aim);
      if (sequel && hasMore()) await this.#killDaemon(sequel);
      deal();
      const isLean = hasMore() && cards[0].join() === "any moment";
      await this.start(isLean);
      await this.#noteOrphans();
      // With no money left a host may never get work, so hosts are not killed under a lean cap.
      while (hasAgents && !isLean && hasMore() && hostKills() * 2 < record.kills.length)
        await this.#killHost();
    }
  }

  async #killDaemon(aim) {
    const { daemon, record } = this.#world;
    const done = new AbortController();
    setMaxListeners(0, done.signal);
    const random = this.#random.fork(record.kills.length);
    const isAtStart = aim === "start" || aim === "take-back";
    if (!isAtStart) {
      await sleep(random.int(0, 250));
      await this.#status();
      this.#transfer = undefined;
    }
    const missed = isAtStart ? this.start() : sleep(AIM_MS, undefined, done);
    let moment: string | undefined;
    const intoSubject = async (aims) => {
      moment = await this.#intoSubject(aims, random, done);
    };
    await Promise.race([
      aim === "subject" ? intoSubject(this.#subjectAims) : this.#aim(aim, random, done),
      intoSubject(isAtStart || aim === "subject" ? [] : this.#neglectedAims),
      missed,
    ]);
    const wasReady = daemon.isReady;
    const exited = daemon.end();
    done.abort();
    await exited;
    if (moment) this.#world.counts.add(moment);
    record.kills.push({ aim, moment, wasReady, leftHalfDone: this.#isHalfDone() });
    for (const { afterKill } of this.#world.subjects) await afterKill?.(this.#world);
    this.#world.moments.emit("killed");
  }

  async #aim(aim, random, done) {
    const { daemon, moments } = this.#world;
    if (aim === "any moment") return sleep(random.int(0, 100), undefined, done);
    if (aim === "effect" || aim === "answer") return once(moments, aim, done);
    if (aim === "many transfers") {
      let seen = 0;
      for await (const _ of on(moments, "transfer", done)) if (++seen === MANY_TRANSFERS) return;
    }
    if (aim === "transfer")
      return this.#intoTransfer((it) => intoChanges(it, random.fork("transfer"), done), done);
    if (aim === "transfer beside a person") return this.#intoTransfer((it) => besidePerson(it, done), done);
    if (aim === "take-back" && this.#isHalfDone())
      return changeIn(foldersOnDisk(this.#transfer), () => true, random.int(1, 2), done);
    if (random.chance(0.3)) return sleep((this.#start_ms * random.int(0, 100)) / 100, undefined, done);
    // Recovery is the first thing that a start writes, so the
    // first writes to the database aim the kill at it.
    return changeIn([daemon.home], (name) => name.endsWith("-wal"), random.int(1, 4), done);
  }

  get #subjectAims() {
    return this.#world.subjects.flatMap(({ aims }) => aims);
  }

  /** Some moments seldom come. So in a long campaign, those that were hit least may take a kill from another aim. */
  get #neglectedAims() {
    const [aims, { counts }] = [this.#subjectAims, this.#world];
    const kills = aims.reduce((sum, aim) => sum + counts.of(aim), 0);
    return kills < aims.length ? [] : aims.filter((aim) => counts.leadOf(aim, aims) === 0);
  }

  /** Resolves with the name of one of these tender moments, when that has come. */
  async #intoSubject(aims, random, done) {
    const { moments, counts } = this.#world;
    const [aim, spread_ms] = await Promise.race(
      aims.map(async (it) => {
        await sleep(Math.min(PASS_OVER_MS * counts.leadOf(it, aims), LONGEST_PASS_OVER_MS), undefined, done);
        return [it, ...(await once(moments, it, done))];
      }),
    );
    if (spread_ms) await sleep(random.int(0, spread_ms), undefined, done);
    return aim;
  }

  #intoTransfer(reach, done) {
    const { moments } = this.#world;
    return new Promise((resolve) => {
      const aimAt = async (transfer) => {
        await reach(transfer);
        if (done.signal.aborted) return;
        this.#transfer = transfer;
        resolve();
      };
      moments.on("transfer", aimAt);
      done.signal.addEventListener("abort", () => moments.off("transfer", aimAt));
    });
  }

  /** Whether the last apply or undo is half done. Call it only while no daemon is changing the workspace. */
  #isHalfDone() {
    return this.#transfer?.isHalfDone() ?? false;
  }

  async #killHost() {
    const { record } = this.#world;
    const random = this.#random.fork(record.kills.length);
    await sleep(random.int(0, 150));
    for (;;) {
      const busy = (await this.#status()).hosts.filter(
        ({ pid, activations }) => activations > 0 && isAlive(pid),
      );
      if (busy.length > 0 && tryKill(random.weighted(busy.map(({ pid, activations }) => [activations, pid]))))
        break;
      await sleep(20);
    }
    record.lives.at(-1).hostKills++;
    record.kills.push({ aim: "host" });
  }

  async #status() {
    const status = await this.#world.operator.call("status");
    this.#world.record.heads.push(status.audit);
    this.#spentToday = status.spend.today;
    for (const { pid } of status.hosts) if (pid) this.#hosts.add(pid);
    return status;
  }

  async #noteOrphans() {
    const hosts = [...new Set([...this.#hosts, ...this.#world.daemon.orphans.splice(0)])];
    this.#hosts.clear();
    for (const since = Date.now(); hosts.some(isAlive) && Date.now() - since < HOST_DEATH_MS; )
      await sleep(20);
    this.#world.record.hosts.push(...hosts.map((pid) => ({ pid, outlivedDaemon: isAlive(pid) })));
  }
}

function tryKill(pid) {
  try {
    return process.kill(pid, "SIGKILL");
  } catch {
    return false;
  }
}

/**
 * Resolves a few file changes into an apply or undo. Mostly, the daemon's temporary files are not counted.
 */
function intoChanges(transfer, random, done) {
  const counts = random.chance(0.3) ? () => true : (name) => !name.startsWith(".");
  return changeIn(foldersOnDisk(transfer), counts, random.pick([1, 1, 2, 4]), done);
}

/** A person's transfers are short, so other kills seldom leave one half done. Never resolves for another transfer. */
function besidePerson(transfer, done) {
  return changeIn(transfer.hasPerson ? foldersOnDisk(transfer) : [], isTemporary, 1, done);
}
