// Starts a background process, has it write, and ends it in one of the ways that there are.
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { leftAfterKill } from "../../driver/leftovers.ts";
import { resultOf } from "../../driver/link.ts";
import { readTree } from "../../driver/trees.ts";
import { comesTrue, playTurn, STEADY, takeTurns } from "../turn.ts";
import { isThere, MARK_PREFIX, newMark } from "./machine.ts";
import { scriptFor, startRemote } from "./remote.ts";

/** What ends the process. `keeps` says that the plan stays open, with what the process wrote. */
const ENDINGS = {
  "that exited": { keeps: true, end: ({ tell }) => tell("exit") },
  "that their agent stopped": {
    keeps: true,
    end: ({ plan, id }) => plan.runThrough("halt", { process: id }),
  },
  "that the operator stopped": { keeps: true, end: ({ plan, id }) => plan.order("process.stop", { id }) },
  "that their plan's end stopped": { end: ({ plan }) => plan.call("plan.close") },
  "that their session's end stopped": {
    end: ({ plan }) => plan.order("session.revoke", { id: plan.session.id }),
  },
  "that a rollback stopped": { end: rollBack },
  "that an apply stopped": { end: apply },
};
export const WAYS = [...Object.keys(ENDINGS), "whose job failed"];
export const AIMS = ["the start of a process", "the staging of its writes", "the end of a process"];

export async function act(world, random, isOver) {
  const { promise, resolve: letKillsBegin } = Promise.withResolvers();
  world.beforeKills.push(promise);
  const tellers = new Map();
  using server = await startRemote((mark, tell) => {
    if (!world.record.processes.marks.includes(mark)) return;
    world.record.processes.hellos.push({ mark, at_ms: Date.now() });
    tellers.set(mark, tell);
  });
  const remote = { host: server.host, tellers };

  // So the round's first kill is sure to find a process.
  const awaitKill = () => Promise.all([once(world.moments, "killed"), letKillsBegin()]);
  await playTurn(
    world,
    random.fork("first"),
    () => true,
    (turn) => play(turn, { keeps: true, end: awaitKill }, remote),
  );
  letKillsBegin();
  await takeTurns(world, random, isOver, WAYS, (turn, way) => play(turn, ENDINGS[way], remote));
}

/** Without an `ending`, the job that starts the process fails. */
async function play(turn, ending, remote) {
  const plan = await turn.openPlan(await turn.openSession("unattended", turn.newWorkspace(), [remote.host]));
  const mark = newMark();
  turn.world.record.processes.marks.push(mark);
  const process = { turn, plan, mark, isSameDaemon: turn.watchDaemon(), written: [], staged: [] };
  const isDone = await (ending ? serve(process, ending, remote) : failJob(process));
  plan.heard(await plan.order("plan.close"));
  await expectGone(process, "a process outlived its plan");
  await comesTrue(() => areAllEndsLogged(process));
  return isDone;
}

/** Resolves with whether the process was still running when it was to be ended. */
async function serve(process, { end, keeps }, { host, tellers }) {
  const { turn, plan, mark, isSameDaemon } = process;
  turn.aim("the start of a process", 200);
  const input = { script: scriptFor(mark, host), tty: turn.random.chance(0.3), linger_ms: 0 };
  const { output } = await plan.run("serve", input, STEADY);
  if (!output) {
    await expectGone(process, "a process outlived its failed job");
    return false;
  }
  await comesTrue(() => tellers.has(mark) || !isSameDaemon());
  if (!tellers.has(mark)) return false;
  Object.assign(process, { id: output.process, tell: tellers.get(mark) });

  await write(process, "first");
  await lookAtStage(process);
  await write(process, "second");
  await turn.mayAwaitKill();
  await lookAtList(process);
  const wasRunning = isSameDaemon();
  if (wasRunning) plan.note("P4", "a process runs until it is ended", isThere(mark) || !isSameDaemon(), true);

  turn.aim("the end of a process", 60);
  await end(process);
  await expectGone(process, "a process outlived what ends it");
  if (keeps) {
    await comesTrue(() => areAllEndsLogged(process));
    await lookAtList(process);
    await lookAtStage(process);
  }
  return wasRunning;
}

async function failJob(process) {
  const { plan, mark } = process;
  const script = `printf failed >failed; echo written; sleep ${mark}; exit`;
  const { error } = await plan.run("serve", { script, fail: true }, STEADY);
  await expectGone(process, "a process outlived its failed job");
  plan.note("P6", "what a failed job's process wrote is staged", await stagedIn(plan), []);
  return error.code === "tool_error";
}

async function write({ tell, written }, name) {
  if (await tell(name)) written.push(name);
}

const stagedIn = async (plan) => (await plan.call("plan.diff")).files.map(({ path }) => path);

/** What the process has written must be kept. But a kill may drop what no diff has shown yet. */
function expectKept(process, what, found) {
  const due = process.isSameDaemon() ? process.written : process.staged;
  process.plan.note(
    "P6",
    what,
    due.filter((name) => !found.includes(name)),
    [],
  );
  process.staged = found.filter((name) => process.written.includes(name));
}

async function lookAtStage(process) {
  const { turn, plan } = process;
  turn.aim("the staging of its writes", 20);
  expectKept(process, "a process's writes that its diff lacks", await stagedIn(plan));
  plan.note(
    "P6",
    "a process's writes in the workspace before an apply",
    readdirSync(plan.session.workspace),
    [],
  );
}

/** No ending is under way, so a process that is listed as running was there before, and another is gone after. */
async function lookAtList({ turn, plan, id, mark }) {
  const wasThere = isThere(mark);
  const { processes } = await turn.world.operator.call("process.list", { plan: plan.id });
  const { running } = processes.find(({ process }) => process === id) ?? {};
  const isTrue = running ? wasThere : running === false && (await isGone(mark));
  plan.note("P4", "the list of processes agrees with the machine", isTrue, true);
}

const isGone = (mark) => comesTrue(() => !isThere(mark));

async function expectGone({ plan, mark }, what) {
  plan.note("P5", what, !(await isGone(mark)), false);
}

async function areAllEndsLogged({ turn, plan }) {
  const { events } = await turn.world.operator.call("events.list", { plan: plan.id });
  const count = (wanted) => events.filter(({ type }) => type === wanted).length;
  return count("process.ended") >= count("process.started");
}

async function rollBack({ plan }) {
  const [{ id: checkpoint }] = (await plan.call("plan.checkpoints")).checkpoints;
  await plan.call("plan.rollback", { checkpoint });
  plan.note("P6", "a process's writes after a rollback", await stagedIn(plan), []);
}

async function apply(process) {
  const { plan } = process;
  // A second try meets an applied plan if only the answer was lost.
  resultOf("plan.apply", await plan.session.link.insist("plan.apply", { id: plan.id }), "conflict");
  const tree = readTree(plan.session.workspace);
  const whole = Object.keys(tree).filter((name) => tree[name] === `f 644 ${name}`);
  expectKept(process, "a process's writes that its apply lacks", whole);
}

/** The next daemon starts only after this, so whatever is left is the killed one's. */
export async function afterKill({ record }) {
  record.processes.leftByKills.push(await leftAfterKill(MARK_PREFIX));
}
