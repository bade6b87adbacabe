// A subject works in turns. Each has its own workspace and sessions, and goes through one way of using the subject.
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Link } from "../driver/link.ts";
import { PlanRequests } from "../driver/plan-requests.ts";

/** A state that has not come after this long is taken never to come. */
const PATIENCE_MS = 45_000;
const KILL_WAIT_MS = 1500;
/** Without kills a turn has no reason to fail, so one that still does is left as a gap in the figures. */
const CALM_TRIES = 3;

/** A call that is sent with a key and never cancelled. */
export const STEADY = { wait_ms: 40_000 };

/**
 * Plays turns until `isOver()`, and then until the campaign has played each way to its end once. `play` resolves with
 * false if a kill took away what the turn was for.
 */
export async function takeTurns(world, random, isOver, ways, play) {
  const { counts, record } = world;
  let failures = 0;
  const hasMore = () => !isOver() || (ways.some((way) => counts.of(way) === 0) && failures < CALM_TRIES);
  async function playOne(turn) {
    const way = turn.random.pick(ways.filter((it) => counts.leadOf(it, ways) === 0));
    const isCalm = isOver();
    if ((await play(turn, way)) !== false) {
      counts.add(way);
      record.turns.push({ way });
    } else if (isCalm) failures++;
  }
  for (let count = 0; hasMore(); count++)
    await world.inTurn(() => hasMore() && playTurn(world, random.fork(count), isOver, playOne));
}

export async function playTurn(world, random, isOver, play) {
  const turn = new Turn(world, random, isOver);
  await play(turn);
  await turn.end();
  world.moments.emit("turn ended");
}

/** Resolves with whether `isReached` came true. */
export async function comesTrue(isReached) {
  for (const since = Date.now(); Date.now() - since < PATIENCE_MS; await sleep(15))
    if (await isReached()) return true;
  return isReached();
}

class Turn {
  #isOver;
  #sessions = [];
  #plans = [];

  constructor(world, random, isOver) {
    this.world = world;
    this.random = random;
    this.#isOver = isOver;
  }

  newWorkspace() {
    const workspace = join(this.world.workspaces, this.random.tag().replaceAll("/", "-"));
    mkdirSync(workspace);
    return workspace;
  }

  async openSession(profile, workspace, allowed_hosts = undefined) {
    const { daemon, operator, record } = this.world;
    const { id, token } = await operator.call("session.create", { profile, workspace, allowed_hosts });
    record.sessions[id] = { id, workspace, hasOwnOperator: true };
    this.#sessions.push({ id, profile, workspace, link: new Link(daemon, token) });
    return this.#sessions.at(-1);
  }

  async openPlan(session) {
    const { id } = await session.link.call("plan.create");
    this.#plans.push(new TurnPlan(this.world, session, id, this.random.fork(`plan${this.#plans.length}`)));
    return this.#plans.at(-1);
  }

  async firstAnswerTo(tag) {
    const { answers } = this.world.record.calls[tag];
    while (answers.length === 0) await once(this.world.moments, "answer");
    return answers[0];
  }

  /** Tells the killer of a tender moment, which lasts about `spread_ms`. */
  aim(moment, spread_ms) {
    this.world.moments.emit(moment, spread_ms);
  }

  /** Often waits a while for a kill, so that what was just acknowledged has to survive one. */
  async mayAwaitKill() {
    if (this.#isOver() || this.random.chance(0.6)) return;
    await once(this.world.moments, "killed", { signal: AbortSignal.timeout(KILL_WAIT_MS) }).catch(() => {});
  }

  /** Returns a function that says whether the daemon of now is still running. */
  watchDaemon() {
    const { daemon, record } = this.world;
    const lives = record.lives.length;
    return () => daemon.isReady && record.lives.length === lives;
  }

  async end() {
    for (const plan of this.#plans) plan.heard(await plan.order("plan.close"));
    for (const { link } of this.#sessions) await link.drop();
  }
}

class TurnPlan extends PlanRequests {
  #world;

  constructor(world, session, id, random) {
    const entry = { id, session: session.id, profile: session.profile, states: [] };
    world.record.plans[id] = entry;
    super(world, entry, session.link, random);
    this.#world = world;
    this.id = id;
    this.session = session;
  }

  /** Calls a method of the plan as the operator. */
  order(method, params = {}) {
    return this.#world.operator.call(method, { id: this.id, ...params });
  }

  /** Calls a tool again and again, until neither a kill nor the daily cap decides how the job ends. */
  async runThrough(tool, input = {}) {
    for (;;) {
      const job = await this.run(tool, input, STEADY);
      if (!isCutOff(job)) return job;
      await sleep(50);
    }
  }

  async pendingApprovals() {
    return (await this.#world.operator.call("approval.list", { plan: this.id })).approvals;
  }

  /** Adds to the record what was found, and what the subject's model expects. */
  note(promise, what, found, expected) {
    this.#world.record.findings.push({ promise, plan: this.id, what, found, expected });
  }
}

export const isCutOff = ({ error }) =>
  ["interrupted", "sandbox_crashed", "budget_exceeded", "retry_limit", "timeout"].includes(error?.code);
