// Compares two CPU-bound jobs at once with one, and times `status` while they occupy both cores.
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, startDaemon } from "./daemon.ts";
import { compare, counted, figure, judged, median, quantile, ratio, setUp, timed } from "./measure.ts";
import type * as BareIsolates from "./processes/bare-isolates.ts";
import { startRemote } from "./processes/remote.ts";

const SPIN_INPUT = { steps: 60_000_000 };
const JOBS_IN_A_ROW = 3;
const STATUS_PAUSE_MS = 4;
/** The target for `status`. A job takes far longer, so a `status` that waited for one would miss it. */
const PROMPT_MS = 25;

/** Jobs a second, with all of `lanes` running side by side. */
async function jobRate(...lanes: (() => Promise<unknown>)[]): Promise<number> {
  const took_ms = await timed(() =>
    Promise.all(
      lanes.map(async (job) => {
        for (let done = 0; done < JOBS_IN_A_ROW; done++) await job();
      }),
    ),
  );
  return (lanes.length * JOBS_IN_A_ROW * 1000) / took_ms;
}

export async function parallelSuite(): Promise<void> {
  setUp(
    `Each job is ${counted(SPIN_INPUT.steps)} steps of arithmetic in a warm isolate. Two bare isolates show what the machine allows.\n` +
      `status is asked in turns of its own, with ${STATUS_PAUSE_MS} ms between calls, busy and idle alike.`,
  );
  await using daemon = await startDaemon();
  await using bare = startRemote<typeof BareIsolates>("bare-isolates.ts", ["--no-node-snapshot"]);
  const agent = await daemon.agent();
  const [otherPlan, otherSession] = [await agent.inNewPlan(), await daemon.agent()];
  const spin = (...agents: Agent[]) => jobRate(...agents.map((it) => () => it.run("spin", SPIN_INPUT)));
  const spinBare = async (isolates: number) =>
    isolates * (await jobRate(() => bare.call("spinIn", isolates, SPIN_INPUT)));

  async function statusTimes(work: Promise<unknown>): Promise<number[]> {
    const times = [];
    const ended = work.then(() => true);
    do times.push(await timed(() => daemon.operator.call("status")));
    while (!(await Promise.race([ended, sleep(STATUS_PAUSE_MS)])));
    return times;
  }
  const busyRounds: number[][] = [];

  const got = await compare({
    one: () => spin(agent),
    plans: () => spin(agent, otherPlan),
    sessions: () => spin(agent, otherSession),
    onePlan: () => spin(agent, agent),
    bareOne: () => spinBare(1),
    bareTwo: () => spinBare(2),
    idleStatus: async () => median(await statusTimes(sleep(300))),
    async busyStatus() {
      const times = await statusTimes(spin(agent, otherSession));
      busyRounds.push(times);
      return median(times);
    },
  });
  figure("one job at a time", got.one, "jobs/s");
  figure("two at once, in two plans of one session", got.plans, "jobs/s");
  figure("two at once, in two sessions", got.sessions, "jobs/s");
  figure("two at once, in one plan", got.onePlan, "jobs/s");
  ratio("CPU-bound rate: two plans of one session / one job", got.plans / got.one, "≥", 1.7);
  ratio("CPU-bound rate: two sessions / one job", got.sessions / got.one, "≥", 1.7);
  ratio("two jobs of one plan, which share an isolate / one job", got.onePlan / got.one);
  ratio("two bare isolates / one", got.bareTwo / got.bareOne);
  figure("status while two sessions compute, median", got.busyStatus, "ms");
  figure("status while idle", got.idleStatus, "ms");
  ratio("status, median: beside two jobs / idle", got.busyStatus / got.idleStatus);
  judged(
    "status beside two jobs, 99th percentile",
    quantile(busyRounds.slice(1).flat(), 0.99),
    "ms",
    "≤",
    PROMPT_MS,
  );
}
