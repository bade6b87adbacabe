// Runs a million jobs through one daemon and watches its memory. Then compares its speed with an empty one's.
import { setTimeout as sleep } from "node:timers/promises";
import { SANDBOX_LIMITS } from "../sandbox/base/limits.ts";
import { ECHO_INPUT } from "./call.ts";
import { type Daemon, scratchFolder, startDaemon } from "./daemon.ts";
import {
  compare,
  counted,
  figure,
  IN_FLIGHT,
  judged,
  latency,
  ratio,
  repeat,
  sampled,
  setUp,
  timed,
} from "./measure.ts";
import { IDLE_TARGET_MB, MEMORY_SET_UP, residentMb, shownResidentMb } from "./memory.ts";
import { scaled } from "./options.ts";

const PLANS_PER_FIFTH = scaled(20);
const JOBS_PER_PLAN = 10_000;
const PLANS = 5 * PLANS_PER_FIFTH;
const JOBS = PLANS * JOBS_PER_PLAN;
/** Long enough for idle host processes to be stopped. */
const REST_MS = scaled(SANDBOX_LIMITS.host_idle_ms + 3000);
const TURN_MS = 300;

/** Runs the jobs while sampling memory, and returns the number of events that the home then holds. */
async function fillWatchingMemory(home: string): Promise<number> {
  setUp(
    `${counted(JOBS)} echoes from one session, ${IN_FLIGHT} in flight, in ${PLANS} plans one after another.\n` +
      `${MEMORY_SET_UP}\nIt is read at the end of each plan, and a fifth's figure is the median. The first fifth warms up.`,
  );
  await using daemon = await startDaemon({}, home);
  const session = await daemon.agent();
  async function runPlan(): Promise<number> {
    const agent = await session.inNewPlan();
    await repeat(JOBS_PER_PLAN, () => agent.run("echo", ECHO_INPUT));
    return residentMb(daemon).finally(agent.closePlan);
  }
  const fifths_mb: number[] = [];
  for (const fifth of [1, 2, 3, 4, 5]) {
    const start = performance.now();
    fifths_mb.push(await sampled(PLANS_PER_FIFTH, runPlan));
    const perSecond = Math.round(((JOBS / 5) * 1000) / (performance.now() - start));
    figure(
      `up to ${counted((JOBS / 5) * fifth)} jobs`,
      fifths_mb.at(-1) ?? 0,
      `MB   (${counted(perSecond)} jobs/s)`,
    );
  }
  ratio(
    `memory over ${counted(JOBS)} jobs: last fifth / second`,
    (fifths_mb[4] ?? 0) / (fifths_mb[1] ?? 0),
    "≤",
    1.1,
  );

  // Sum the events now, or that background work would disturb the comparison that follows.
  const [summing_ms] = await Promise.all([timed(daemon.sumEvents), sleep(REST_MS)]);
  figure("summing the events, once, as in any quiet moment", summing_ms, "ms");
  const idle_mb = await shownResidentMb(
    `${Math.round(REST_MS / 1000)} s after the last plan was closed`,
    daemon,
  );
  judged(`memory, idle after ${counted(JOBS)} jobs`, idle_mb, "MB", "≤", IDLE_TARGET_MB);
  return await daemon.head();
}

async function startUp(home: string): Promise<number> {
  const start = performance.now();
  await using daemon = await startDaemon({}, home);
  await daemon.operator.call("status");
  return performance.now() - start;
}

async function timings(daemon: Daemon) {
  const agent = await daemon.agent();
  return {
    call: () => latency(() => agent.run("echo", ECHO_INPUT), TURN_MS),
    status: () => latency(() => daemon.operator.call("status"), TURN_MS),
  };
}

export async function longRunSuite(): Promise<void> {
  using full = scratchFolder();
  using empty = scratchFolder();
  const events = counted(await fillWatchingMemory(full.path));
  function report(what: string, times: { full: number; empty: number }): void {
    figure(`${what}, ${events} events, median`, times.full, "ms");
    figure(`${what}, empty store`, times.empty, "ms");
    ratio(`${what}: ${events} events / empty store`, times.full / times.empty, "≤", 1.2);
  }

  setUp(
    "\nStart-up runs from spawn to the first answer, after a clean stop and with the files in the system's cache.\n" +
      "Calls go one at a time to two daemons that are both newly started. The empty store holds only what they add.",
  );
  report("start-up", await compare({ full: () => startUp(full.path), empty: () => startUp(empty.path) }));
  await using veteran = await startDaemon({}, full.path);
  await using newcomer = await startDaemon({}, empty.path);
  const [onFull, onEmpty] = [await timings(veteran), await timings(newcomer)];
  report("status", await compare({ full: onFull.status, empty: onEmpty.status }));
  report("a call", await compare({ full: onFull.call, empty: onEmpty.call }));
}
