// One round: agents work while the daemon is killed again and again. Then the daemon's records are read.
import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { runAgent } from "./agent.ts";
import { countDone } from "./files.ts";
import { Killer } from "./killer.ts";
import { Link } from "./link.ts";
import { attend } from "./operator.ts";
import { Subscriber } from "./subscriber.ts";
import { PROFILES } from "./tools.ts";

/**
 * `lanes` is how many streams of calls an agent runs beside its file work. With none, it finishes more plans.
 */
const AGENTS = [
  ...Array(3).fill({ lanes: 2, hasPerson: false }),
  { lanes: 1, hasPerson: true },
  { lanes: 0, hasPerson: false },
  { lanes: 0, hasPerson: false, hasRepository: true },
  ...Array(2).fill({ lanes: 0, hasPerson: true }),
];
/** Each start of the daemon starts a host for each busy session, so the subjects do not all work at once. */
const TURNS_AT_ONCE = 2;
const READS_AT_ONCE = 500;

/** All that the checker is given, as plain data. Only `account` comes from the daemon's own records. */
const newRecord = (before) => ({
  /** The log's head and the total spend that the last round ended with. */
  before,
  lives: [],
  kills: [],
  hosts: [],
  errors: [],
  // What was asked for, and what was acknowledged.
  sessions: {},
  plans: {},
  calls: {},
  costs: [],
  decisions: [],
  orders: [],
  trespasses: [],
  heads: [],
  // What was seen from outside.
  effects: [],
  strays: [],
  looks: [],
  modelledTransfers: [],
  sharedTransfers: [],
  merges: [],
  acts: [],
  streams: [],
  // What the subjects have done, and what they expected and found on the way.
  turns: [],
  findings: [],
  account: undefined,
});

export async function playRound(setting, random, kills, before) {
  const { daemon, moments, subjects, hasAgents, fewestPlans } = setting;
  const record = newRecord(before);
  const world = {
    ...setting,
    record,
    config: {},
    beforeKills: [],
    inTurn: pLimit(hasAgents ? TURNS_AT_ONCE : Infinity),
  };
  moments.removeAllListeners();
  moments.on("effect", (effect) => record.effects.push(effect));
  moments.on("stray", (request) => record.strays.push(request));
  mkdirSync(world.workspaces, { recursive: true });
  for (const { name, newRecord, prepare } of subjects) {
    record[name] = newRecord();
    Object.assign(world.config, await prepare?.(world));
  }

  const killer = new Killer(world, random.fork("kills"));
  await killer.start();
  world.operator = new Link(daemon, daemon.operatorToken);
  for (const profile of PROFILES) await world.operator.call("automation_profile.add", { profile });
  const [steady, restless] = [0, 1].map(() => new Subscriber(world, daemon.operatorToken));

  let [isKilling, isWorking] = [true, true];
  // Plans that commit are slow, so in a short round their agent goes on until it has applied one in each way.
  const hasCommitted = () => countDone(record, "an apply with commits") > 0;
  const hasEnoughPlans = () => Object.keys(record.plans).length >= fewestPlans;
  const agents = (hasAgents ? AGENTS : []).map((agent, index) =>
    runAgent(
      world,
      random.fork(`agent${index}`),
      agent,
      () => !isKilling && hasEnoughPlans() && (!agent.hasRepository || hasCommitted()),
    ),
  );
  const actors = subjects.map(({ name, act }) => act(world, random.fork(name), () => !isKilling));
  await Promise.all([
    Promise.all(world.beforeKills).then(async () => {
      await killer.run(kills);
      isKilling = false;
    }),
    Promise.all([...agents, ...actors]).then(() => {
      isWorking = false;
    }),
    attend(world, random.fork("operator"), () => !isWorking),
    keepDropping(restless, random.fork("drops"), () => !isKilling),
  ]);
  await Promise.all([steady.finish(), restless.finish()]);
  record.account = await readAccount(world);
  await daemon.end("SIGTERM");
  for (const { afterRound } of subjects) afterRound?.(world);
  return record;
}

async function keepDropping(subscriber, random, isOver) {
  while (!isOver()) {
    await sleep(random.int(20, 400));
    await subscriber.drop();
  }
}

async function readAccount({ operator, record }) {
  const status = await operator.call("status");
  const events = [];
  for (let after = record.before.head.seq; ; after = events.at(-1).seq) {
    const page = await operator.call("events.list", { after, limit: 5000 });
    if (page.events.length === 0) break;
    events.push(...page.events);
  }
  async function getEach(method, ids) {
    const found = {};
    for (const left = [...new Set(ids)].filter(Boolean); left.length > 0; ) {
      const reads = left.splice(0, READS_AT_ONCE).map((id) => operator.insist(method, { id }));
      for (const { result } of await Promise.all(reads)) if (result) found[result.id] = result;
    }
    return found;
  }
  const jobs = [];
  for (const session of Object.keys(record.sessions))
    jobs.push(...(await operator.list("job.list", "jobs", { session })));
  return {
    status,
    events,
    verdict: await operator.call("audit.verify", { head: record.heads[0].hash }),
    sessions: await getEach("session.get", Object.keys(record.sessions)),
    plans: await getEach("plan.get", Object.keys(record.plans)),
    jobs: await getEach("job.get", [...jobs.map(({ id }) => id), ...events.map(({ job }) => job)]),
    approvals: await getEach(
      "approval.get",
      record.decisions.map(({ shown }) => shown.id),
    ),
  };
}
