// Pauses a session or a plan under its agent's calls, and resumes it, perhaps after a kill.
import { setTimeout as sleep } from "node:timers/promises";
import { isCutOff, STEADY, takeTurns } from "../turn.ts";

export const WAYS = ["of a session", "of a plan"];
export const AIMS = ["a pause", "a resume"];

export const act = (world, random, isOver) => takeTurns(world, random, isOver, WAYS, play);

async function play(turn, way) {
  const { random, world } = turn;
  const session = await turn.openSession("unattended", turn.newWorkspace());
  const plan = await turn.openPlan(session);
  await plan.runThrough("edit", { edits: [["staged", "f 644 text"]] });
  const [kind, id] = way === "of a session" ? ["session", session.id] : ["plan", plan.id];
  const send = (to) => to.run("post", {}, STEADY);

  const calls = [send(plan), send(plan)];
  await sleep(random.int(0, 10));
  turn.aim("a pause", 15);
  await world.operator.call(`${kind}.pause`, { id });
  const pause = { kind, id, from_ms: Date.now(), tags: [] };
  await turn.mayAwaitKill();

  // A session's pause also holds the plans that it opens later.
  for (const to of kind === "session" ? [plan, await turn.openPlan(session)] : [plan]) {
    const tag = random.tag();
    pause.tags.push(tag);
    calls.push(to.run("post", { tag }, { wait_ms: 0 }));
    const answer = await turn.firstAnswerTo(tag);
    if (!isCutOff(answer)) to.note("P3", "a call during a pause", answer.state, "queued");
  }
  if (kind === "session") await tryOperations(plan);
  await turn.mayAwaitKill();
  const { paused, state } = await world.operator.call(`${kind}.get`, { id });
  plan.note("P4", "an acknowledged pause stands", paused ?? state === "paused", true);

  world.record.pauses.held.push({ ...pause, to_ms: Date.now() });
  turn.aim("a resume", 15);
  await world.operator.call(`${kind}.resume`, { id });
  const jobs = await Promise.all(calls);
  return jobs.at(-1).state === "succeeded";
}

async function tryOperations(plan) {
  const [{ id: checkpoint }] = (await plan.call("plan.checkpoints")).checkpoints;
  const tries = { apply: {}, merge: {}, rollback: { checkpoint }, close: {}, discard: {} };
  for (const [operation, params] of Object.entries(tries)) {
    const { error } = await plan.session.link.insist(`plan.${operation}`, { id: plan.id, ...params });
    plan.note("P3", `a paused agent's ${operation} is refused`, /paused/.test(error?.message), true);
  }
}
