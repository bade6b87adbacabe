// Two agents that call the gated servers' tools over MCP: one through `toolward mcp`, and one through /mcp.
import { setTimeout as sleep } from "node:timers/promises";
import { closeOwnPlan, openOwnPlan } from "../../driver/own-plan.ts";
import { httpClient, openBridge } from "./clients.ts";
import { REFUSAL, startServers } from "./servers.ts";

const MENU = [
  [8, ["remote.send"]],
  [3, ["remote.look"]],
  [2, ["remote.guarded"]],
  [2, ["remote.send", "drops"]],
  [1, ["remote.send", "errs"]],
  [1, ["remote.send", "refuses"]],
  [4, ["stdio.send"]],
  [1, ["stdio.send", "dies"]],
];
/** What the bridge says when it has no result, since the daemon is away. */
const TRY_AGAIN = /nothing was done|stopped answering during this call/;

export async function prepare(world) {
  world.gated = await startServers(world);
  return world.gated.config;
}

export async function act(world, random, isOver) {
  const bridge = (token) => openBridge(world, token, random.pick([0, 0, 1]));
  const http = (token) => httpClient(world, token, random.chance(0.5));
  const agents = [bridge, http].map((open, index) => {
    const { promise, resolve } = Promise.withResolvers();
    world.beforeKills.push(promise);
    return runAgent(world, random.fork(index), open, { isOver, letKillsBegin: resolve });
  });
  await Promise.all(agents);
  world.gated.close();
}

async function runAgent(world, random, open, { isOver, letKillsBegin }) {
  const { operator, record } = world;
  while ((await operator.call("mcp.list")).servers.some(({ tools }) => tools === 0)) await sleep(50);
  const { plan, token } = await openOwnPlan(world, "mcp", { profile: "attended" });
  const client = await open(token);
  const hasEffect = ({ input }) => record.mcp.effects.some(({ tag }) => tag === input.tag);
  const enter = (own, [tool, server]) => {
    const input = { tag: own.tag(), server, linger_ms: own.pick([0, 0, 10, 40, 150]) };
    record.mcp.calls[input.tag] = { plan: plan.id, via: client.via, tool, input, sends: 0 };
    return record.mcp.calls[input.tag];
  };

  // One call is always under way, so the first kill is sure to come between an effect and its answer.
  const stalls = random.fork("stalls");
  const first = enter(stalls, ["remote.send", "stalls"]);
  const stalling = (async () => {
    await perform(world, client, first, stalls);
    for (; !isOver(); await sleep(100))
      await perform(world, client, enter(stalls, ["remote.send", "stalls"]), stalls);
  })();
  stalling.catch(world.fail);
  while (!hasEffect(first)) await sleep(20);
  letKillsBegin();

  for (; !isOver(); await sleep(random.int(0, 250)))
    await perform(world, client, enter(random, random.weighted(MENU)), random);
  world.gated.release();
  for (const [, choice] of client.via === "http" ? MENU : MENU.slice(0, 1))
    for (let isDone = false; !isDone; ) {
      const call = enter(random, choice);
      await perform(world, client, call, random);
      isDone = hasEffect(call) || call.answer.text.includes(REFUSAL);
      if (!isDone) await sleep(100);
    }
  await stalling;
  await client.close();
  await closeOwnPlan(world, plan);
}

/** Goes on until the call has a result. It is sent again, or waited for, as the answers say that an agent may. */
async function perform({ moments }, client, call, random) {
  for (let pending = ""; ; await sleep(random.int(50, 250))) {
    const waits = pending && random.chance(0.3);
    if (!waits) call.sends++;
    const result = await (waits
      ? client.call("toolward_wait", { id: pending })
      : client.call(call.tool.replace(".", "_"), call.input));
    const text = result?.content.map((part) => part.text).join("");
    const { state, id } = result?.structuredContent?.toolward ?? {};
    if (state === "pending") pending = id;
    else if (!result || TRY_AGAIN.test(text)) {
      call.wasLost = true;
      // A send whose answer was lost may have made a newer job, which only another send can find.
      if (!waits) pending = "";
    } else {
      call.answer = { text, isError: result.isError === true };
      return void moments.emit("an answer over MCP");
    }
  }
}
