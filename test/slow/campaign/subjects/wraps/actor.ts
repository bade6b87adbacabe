// An operator who wraps the scripted agent, starts it again after each kill, and applies its work.
import { chmodSync, cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../../../../support/system.ts";
import { resultOf } from "../../driver/link.ts";
import { decide } from "../../driver/operator.ts";
import { openOwnPlan } from "../../driver/own-plan.ts";
import { readTree } from "../../driver/trees.ts";
import { KEY, PRICES, startProvider } from "../models/provider.ts";
import { STEPS, startScript, UNANSWERED } from "./script.ts";

const PROFILE = {
  name: "wrapped",
  extends: "trusted",
  guards: {
    tool_denylist: ["agent.Banned"],
    max_consecutive_failures: null,
    // biome-ignore lint/suspicious/noThenProperty: a rule's field, and never a function
    rules: [{ tool: "agent.Deploy", when: "true", then: "ask" }],
  },
};
const [[, WRITE]] = STEPS;

/** Only the agent and its child have this in their command lines. */
export const programOf = ({ folder }) => join(folder, "wrapped", "codex");

export async function prepare(world) {
  cpSync(join(import.meta.dirname, "agent.mjs"), programOf(world));
  chmodSync(programOf(world), 0o755);
  return PRICES;
}

export async function act(world, random, isOver) {
  // The first kill comes while a hook waits for its answer.
  const hookWaits = Promise.withResolvers();
  world.beforeKills.push(hookWaits.promise);
  const provider = await startProvider(world, world.record.wraps);
  const script = await startScript(world, programOf(world));
  await world.operator.call("automation_profile.add", { profile: PROFILE });
  const setting = { ...world, provider, script, isOver, onWaitingHook: hookWaits.resolve };

  await runPlan(setting, random.fork("first"), [[WRITE, { ...UNANSWERED, patience_ms: Infinity }]], false);
  hookWaits.resolve();
  for (let count = 0; !isOver(); count++) {
    const own = random.fork(count);
    const runs = Array.from({ length: own.int(1, 3) }, () => [
      ...Array.from({ length: own.int(2, 16) }, () => own.weighted(STEPS)),
      ...(own.chance(0.1) ? [UNANSWERED] : []),
    ]);
    await runPlan(setting, own, runs, own.chance(0.3));
  }
  await runPlan(setting, random.fork("each"), [[...STEPS.map(([, step]) => step), WRITE]], true);
  for (const server of [provider, script]) server.close();
}

async function runPlan(setting, random, runs, rollsBack) {
  const { record, script, operator, workspaces, isOver } = setting;
  const workspace = join(workspaces, random.name.replaceAll("/", "-"));
  writeFiles(workspace, { old: "" });
  const expected = readTree(workspace);
  const terms = { profile: PROFILE.name, workspace, allowed_hosts: [script.host] };
  const { plan } = await openOwnPlan(setting, "wraps", terms);
  record.sessions[plan.session].hasOwnOperator = true;
  const look = () =>
    record.looks.push({
      plan: plan.id,
      what: "a wrapped agent's workspace",
      expected,
      found: readTree(workspace),
    });

  for (const [index, steps] of runs.entries()) {
    if (index > 0 && isOver()) break;
    await runOnce(setting, script.begin(plan, random.fork(`run${index}`), steps), workspace);
    look();
  }
  const rolledBackTo = rollsBack ? await rollBack(setting, plan) : undefined;
  look();
  while ((await operator.call("plan.get", { id: plan.id })).state !== "applied")
    resultOf("plan.apply", await operator.send("plan.apply", { id: plan.id }));
  record.wraps.applies.push({ plan: plan.id, rolledBackTo, found: readTree(workspace) });
}

/** Starts the agent, and stays until the daemon says that it has ended. The start is refused if the daily cap is passed. */
async function runOnce(setting, run, cwd) {
  const { operator, record, provider, moments, isOver, onWaitingHook } = setting;
  const plan = run.plan.id;
  const program = programOf(setting);
  const keys = { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `http://${provider.host}/v1` };
  const env = { ...keys, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  const start = { resume: plan, command: ["codex", run.url], program, cwd, env, detached: true };
  moments.emit("a wrapped agent's start", 150);
  const started = resultOf("wrap.start", await operator.send("wrap.start", start), "forbidden");
  if (started) record.wraps.acknowledged.push(started.process);

  for (; ; await sleep(50)) {
    const [latest] = (await operator.call("wrap.list", { plan, limit: 1 })).runs;
    if (!latest?.running) break;
    const { step } = run;
    if (step?.tool !== "Deploy") continue;
    const [approval] = (await operator.call("approval.list", { plan })).approvals;
    if (approval?.input.tag !== step.tag) continue;
    if (step.decision)
      resultOf("approval.decide", await decide(setting, approval, step.decision), "conflict");
    else if (isOver() || Date.now() > step.at_ms + step.patience_ms)
      await operator.call("process.stop", { id: latest.process });
    else onWaitingHook();
  }
}

/** Goes back to the checkpoint before the plan's last write, and resolves with that write's tag. */
async function rollBack({ operator }, { id }) {
  const { checkpoints } = await operator.call("plan.checkpoints", { id });
  const checkpoint = checkpoints.findLast(({ tool }) => tool === "agent.Write");
  if (!checkpoint) return undefined;
  await operator.call("plan.rollback", { id, checkpoint: checkpoint.id });
  return (await operator.call("job.get", { id: checkpoint.job })).input.tag;
}
