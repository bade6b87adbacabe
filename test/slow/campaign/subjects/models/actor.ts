// Agents that stream replies from the scripted provider, through the daemon's proxy.
import { once } from "node:events";
import { request as post } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { closeOwnPlan, openOwnPlan } from "../../driver/own-plan.ts";
import { APIS, KEY, PRICES, startProvider } from "./provider.ts";
import { enterRequest, noteAnswer } from "./requests.ts";

const SECRET = "MODEL_KEY";
const CAP_SPENT = 402;
/** Less than the hold of a request, so its limit is lowered. */
const TINY_CAP = 0.002;

const MANNERS = [
  [12, { provider: "answers" }],
  [2, { provider: "answers", hangsUp: true }],
  [2, { provider: "breaks off" }],
  [1, { provider: "drops" }],
  [2, { provider: "refuses" }],
];

export async function prepare(world) {
  world.provider = await startProvider(world, world.record.models);
  const entry = (api) => ({ api, url: `http://${world.provider.host}`, secret: SECRET });
  return {
    ...PRICES,
    models: Object.fromEntries(Object.keys(APIS).map((api) => [`own-${api}`, entry(api)])),
  };
}

export async function act(world, random, isOver) {
  const { operator, provider, moments } = world;
  // So the first kill is sure to cut a stream off.
  world.beforeKills.push(once(moments, "a stream has stalled"));
  await operator.call("secret.set", { name: SECRET, value: KEY, hosts: [provider.host] });
  const stalling = inPlan(world, {}, async (agent) => {
    for (const own = random.fork("stalls"); !isOver(); await sleep(100))
      await ask(world, agent, own, { provider: "stalls" });
  });
  stalling.catch(world.fail);
  for (let count = 0; !isOver(); count++) await spendCap(world, random.fork(count), isOver);
  provider.release();
  await Promise.all([stalling, doEachOnce(world, random.fork("each"))]);
  provider.close();
}

async function inPlan(world, { max_cost, tool_budget }, work) {
  const agent = await openOwnPlan(world, "models", { profile: "attended", max_cost }, tool_budget);
  await work(agent);
  await closeOwnPlan(world, agent.plan);
}

/** Requests go in bursts, so that they race and wait for what is left of a cap. */
function spendCap(world, random, isOver) {
  const caps = { max_cost: random.int(5, 40) / 1000, tool_budget: random.int(5, 40) / 1000 };
  return inPlan(world, caps, async (agent) => {
    for (let statuses = []; !statuses.includes(CAP_SPENT) && !isOver(); ) {
      const burst = Array.from({ length: random.pick([1, 1, 4]) }, () => random.weighted(MANNERS));
      statuses = await Promise.all(burst.map((manner) => ask(world, agent, random, manner)));
      await sleep(random.int(0, 200));
    }
  });
}

async function doEachOnce(world, random) {
  await inPlan(world, {}, (agent) => Promise.all(MANNERS.map(([, it]) => ask(world, agent, random, it))));
  await inPlan(world, { max_cost: TINY_CAP }, async (agent) => {
    while ((await ask(world, agent, random, { provider: "breaks off" })) !== CAP_SPENT);
  });
}

/** Sends a request once. Resolves with the answer's status, if one came. */
async function ask({ daemon, record, moments }, { plan, token }, random, manner) {
  const api = random.pick(Object.keys(APIS));
  const { request, body } = enterRequest(record.models, plan, random, { api, ...manner });
  const { host } = new URL(await daemon.address());
  const headers = { authorization: `Bearer ${token}`, "toolward-plan": plan.id };
  const url = `http://${host}/models/own-${api}${APIS[api].path}`;
  const sent = post(url, { method: "POST", headers, agent: false }).on("error", () => {});
  const [response] = await once(sent.end(body), "response").catch(() => []);
  if (!response) return undefined;
  const answer = { status: response.statusCode, heard: response.rawHeaders.join(), isWhole: false };
  try {
    for await (const chunk of response) {
      answer.heard += chunk;
      if (manner.hangsUp) break;
    }
    answer.isWhole = !manner.hangsUp;
  } catch {
    // The reply was cut off.
  }
  noteAnswer(request, answer);
  if (answer.isWhole && answer.status === 200) moments.emit("a model's reply");
  return answer.status;
}
