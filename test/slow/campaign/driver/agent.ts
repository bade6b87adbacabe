// A simulated agent.
// It runs sessions one after another, each with a few plans that call tools and edit files.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chooseCall, chooseManner, perform } from "./calls.ts";
import { FileWork, fillWorkspace } from "./files.ts";
import { Link } from "./link.ts";
import { Person } from "./person.ts";
import { commitWorkspace } from "./repository.ts";
import { SharedFileWork } from "./shared-files.ts";
import { Subscriber } from "./subscriber.ts";
import { trespass } from "./trespass.ts";

const callOnce = (world, link, plan, random) =>
  perform(world, link, chooseCall(world, plan, random), chooseManner(random));

/** Sends several calls at once, so that they race for what is left of a cap. */
const burst = (...args) => Promise.all(Array.from({ length: 6 }, () => callOnce(...args)));

async function recordCost({ record }, link, plan, random) {
  const cost = { plan: plan.id, amount: random.int(1, 3) / 1000, label: random.tag() };
  record.costs.push(cost);
  for (let sends = random.int(1, 2); sends > 0; sends--)
    await link.call("cost.record", { ...cost, idempotency_key: cost.label });
}

const ACTIONS = [
  [30, callOnce],
  [4, burst],
  [4, trespass],
  [2, recordCost],
  [1, (_, link) => link.drop()],
];

export async function runAgent(world, random, agent, isOver) {
  for (let count = 0; !isOver(); count++) await runSession(world, random.fork(count), agent, isOver);
}

async function runSession(world, random, { lanes, hasPerson, hasRepository }, isOver) {
  const { daemon, operator, record } = world;
  const workspace = join(world.workspaces, random.name.replaceAll("/", "-"));
  mkdirSync(workspace);
  const person = hasPerson ? new Person(workspace) : undefined;
  if (!person) await fillWorkspace(workspace, random, hasRepository);
  const profile = random.pick(["attended", "attended", "unattended"]);
  const max_cost = random.int(30, 300) / 1000;
  const { id, token } = await operator.call("session.create", { profile, max_cost, workspace });
  record.sessions[id] = { id, max_cost };

  const subscriber = new Subscriber(world, token, id);
  const links = { steady: new Link(daemon, token), shaky: new Link(daemon, token) };
  for (let plans = random.int(2, lanes > 0 ? 5 : 12); plans > 0 && !isOver(); plans--) {
    const tool_budget = random.int(20, 150) / 1000;
    person?.addFiles(random);
    if (hasRepository) await commitWorkspace(workspace);
    const made = await links.steady.call("plan.create", { guardrails: { tool_budget } });
    const plan = { id: made.id, session: id, profile, tool_budget, hasPerson, hasRepository, states: [] };
    record.plans[plan.id] = plan;
    const Work = person ? SharedFileWork : FileWork;
    const files = new Work(world, plan, links.steady, workspace, random.fork(`files${plans}`), person);
    await runPlan(world, plan, links.shaky, lanes, files, random.fork(plans));
    // An undo is a change of the user's, and would mark the next plan's writes. `FileWork` allows no mark.
    if (!person && plan.hasUndo) break;
  }
  await Promise.all([subscriber.finish(), links.steady.drop(), links.shaky.drop()]);
}

async function runPlan(world, plan, link, laneCount, files, random) {
  let isEnding = false;
  async function runLane(own) {
    for (let count = 0; !isEnding; count++) {
      const choices = own.fork(count);
      await choices.weighted(ACTIONS)(world, link, plan, choices);
      await sleep(choices.int(0, 30));
    }
  }
  const lanes = Promise.all(
    Array.from({ length: laneCount }, (_, lane) => runLane(random.fork(`lane${lane}`))),
  );
  lanes.catch(world.fail);
  await files.change();
  // Ending a plan cancels its jobs, which would hide a stuck one. So some plans wait for their jobs first.
  isEnding = random.chance(0.3);
  if (isEnding) await lanes;
  await files.finish();
  isEnding = true;
  await lanes;
}
