// Times a tool's first call in a new plan, against its least possible cost: a new isolate plus a warm call.
import { ECHO_INPUT } from "./call.ts";
import { startDaemon } from "./daemon.ts";
import { compare, figure, latency, ratio, sampled, setUp, timed } from "./measure.ts";
import type * as BareIsolates from "./processes/bare-isolates.ts";
import { startRemote } from "./processes/remote.ts";

const SAMPLES = 60;

export async function firstCallSuite(): Promise<void> {
  setUp(
    `The echo, one at a time, in a session whose host is running; ${SAMPLES} new plans or isolates a round.\n` +
      "Creating and closing the plan are not timed, nor is disposing of the bare isolate. A host keeps one isolate booted,\n" +
      "and boots the next meanwhile. Two tools with different memory limits, called in turn, never find one that fits.",
  );
  await using daemon = await startDaemon();
  await using bare = startRemote<typeof BareIsolates>("bare-isolates.ts", ["--no-node-snapshot"]);
  const agent = await daemon.agent();
  async function firstCall(tool: string): Promise<number> {
    const fresh = await agent.inNewPlan();
    const took_ms = await timed(() => fresh.run(tool, ECHO_INPUT));
    await fresh.closePlan();
    return took_ms;
  }

  let turns = 0;
  const times = await compare({
    warm: () => latency(() => agent.run("echo", ECHO_INPUT)),
    first: () => sampled(SAMPLES, () => firstCall("echo")),
    unprepared: () => sampled(SAMPLES, () => firstCall(++turns % 2 ? "echo" : "small-echo")),
    isolate: () => sampled(SAMPLES, () => bare.call("timeNewIsolate")),
  });
  figure("the first call in a new plan, median", times.first, "ms");
  figure("the same, with no booted isolate that fits", times.unprepared, "ms");
  figure("a bare new isolate, with context and script", times.isolate, "ms");
  figure("a warm call", times.warm, "ms");
  ratio("first call / (bare new isolate + warm call)", times.first / (times.isolate + times.warm), "≤", 2);
  ratio("the same, with no booted isolate that fits", times.unprepared / (times.isolate + times.warm));
}
