// Ten agents and their operator.
import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../../slow/campaign/driver/random.ts";
import { HttpMcpAgent, StdioMcpAgent } from "./mcp-agent.ts";
import { Operator } from "./operator.ts";
import { makeProject } from "./project.ts";
import { LastingAgent, SocketAgent } from "./socket-agent.ts";
import { WrappedAgent } from "./wrapped-agent.ts";

const KINDS = [
  ...[LastingAgent, SocketAgent, SocketAgent, SocketAgent, SocketAgent],
  ...[HttpMcpAgent, HttpMcpAgent, StdioMcpAgent, WrappedAgent, WrappedAgent],
];

/** @param soak the `daemon`, the `tally` and the `pace` */
export async function startTeam(soak, seed) {
  const random = new Random(seed);
  const operator = new Operator(soak, random.fork("operator"));
  await operator.follow();
  const agents = [];
  for (const [index, Kind] of KINDS.entries())
    agents.push(new Kind(soak, random.fork(index), await makeProject(soak.daemon, `${index}`)));

  async function keepWorking(agent, resting) {
    agent.resting = resting;
    while (!resting.aborted) {
      await agent.think();
      await agent.workInSession().catch((error) => soak.tally.failures.push(`A session: ${error.stack}`));
    }
  }

  /** Resolves once each has finished what it was doing when the time was up, and no plan is open. */
  async function workFor(duration_ms) {
    const rest = new AbortController();
    const working = [operator.watch(rest.signal), ...agents.map((agent) => keepWorking(agent, rest.signal))];
    await sleep(duration_ms);
    rest.abort();
    await Promise.all(working);
    await operator.tidyUp();
  }
  return { workFor };
}
