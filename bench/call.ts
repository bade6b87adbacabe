// Times a priced echo through the gate to an isolate, against a minimal durable server and other runtimes.
import { type Daemon, startDaemon } from "./daemon.ts";
import { compare, figure, IN_FLIGHT, latency, rate, ratio } from "./measure.ts";
import { startFloor } from "./peers/floor.ts";
import { startDirectMcp, startThinMcp } from "./peers/mcp.ts";
import { expectEcho, type Peer } from "./peers/peer.ts";
import { releaseLauncher } from "./peers/release.ts";
import { overWebSocket } from "./peers/thin.ts";
import { startDurableObject } from "./peers/workerd.ts";

export const ECHO_INPUT = { message: "hello" };

async function connectThinly(daemon: Daemon): Promise<Peer> {
  const { token, plan } = await daemon.agent();
  const client = await overWebSocket(daemon.url, token);
  return {
    async echo(input) {
      const { output } = await client.call("job.submit", { plan, tool: "echo", input });
      expectEcho(output?.message, input.message);
    },
    [Symbol.asyncDispose]: async () => client[Symbol.dispose](),
  };
}

export async function callSuite(): Promise<void> {
  await using daemon = await startDaemon();
  await using thin = await connectThinly(daemon);
  await using floor = await startFloor();
  await using mcp = await startDirectMcp();
  await using thinMcp = await startThinMcp();
  await using workerd = await startDurableObject();
  const agent = await daemon.agent();
  const viaToolward = () => agent.run("echo", ECHO_INPUT);
  const via = (peer: Peer) => () => peer.echo(ECHO_INPUT);

  const rates = await compare({
    toolward: () => rate(viaToolward),
    mcp: () => rate(via(mcp)),
    workerd: () => rate(via(workerd)),
    thin: () => rate(via(thin)),
    thinMcp: () => rate(via(thinMcp)),
  });
  figure(`Toolward from toolward/client, ${IN_FLIGHT} in flight`, rates.toolward, "calls/s");
  figure("direct MCP echo from the official client", rates.mcp, "calls/s");
  figure("workerd Durable Object from a thin client, two durable rows", rates.workerd, "calls/s");
  ratio("Toolward / direct MCP", rates.toolward / rates.mcp, "≥", 1);
  ratio("Toolward / Durable Object", rates.toolward / rates.workerd, "≥", 4);
  figure("Toolward from a thin client", rates.thin, "calls/s");
  figure("the MCP server from a thin client", rates.thinMcp, "calls/s");
  ratio("Toolward / MCP server, thin clients", rates.thin / rates.thinMcp, "≥", 0.3);

  const times = await compare({ toolward: () => latency(viaToolward), floor: () => latency(via(floor)) });
  figure("Toolward from toolward/client, median, one at a time", times.toolward, "ms");
  figure("floor (echo and two commits)", times.floor, "ms");
  ratio("Toolward / floor", times.toolward / times.floor, "≤", 2);
}

export async function releaseSuite(): Promise<void> {
  await using today = await startDaemon();
  await using release = await startDaemon({}, undefined, releaseLauncher());
  const agents = { today: await today.agent(), release: await release.agent() };
  for (const [tool, target] of [
    ["echo", 1.3],
    ["pattern-echo", 2],
  ] as const) {
    const rates = await compare({
      today: () => rate(() => agents.today.run(tool, ECHO_INPUT)).finally(today.sumEvents),
      release: () => rate(() => agents.release.run(tool, ECHO_INPUT)).finally(release.sumEvents),
    });
    figure(`${tool}, ${IN_FLIGHT} in flight`, rates.today, "calls/s");
    figure("the same in the release", rates.release, "calls/s");
    ratio(`${tool}: today / the release`, rates.today / rates.release, "≥", target);
  }
}
