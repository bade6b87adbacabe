// Compares the call rate of many sessions, with and without subscribers, to that of a single session.
import { ECHO_INPUT } from "./call.ts";
import { type Agent, type Daemon, startDaemon } from "./daemon.ts";
import { compare, figure, IN_FLIGHT, median, rate, ratio, repeat, setUp, timed } from "./measure.ts";
import { startRemote } from "./processes/remote.ts";
import type * as Subscribers from "./processes/subscribers.ts";

const SESSIONS = 200;
const SUBSCRIBERS = 10;
const ROUND_MS = 1000;

export async function crowdSuite(): Promise<void> {
  setUp(
    `The echo, ${IN_FLIGHT} in flight on both sides. Each session has a connection and a plan, and the calls go round them.\n` +
      "Subscribers are operators who get every event, checked by number; the clock runs until the last has the last.\n" +
      "They share one process, and the machine's cores with the daemon. Shipped clients parse each event; thin ones read its number.",
  );
  await using quiet = await startDaemon();
  await using crowded = await startDaemon();
  await using subscribers = startRemote<typeof Subscribers>("subscribers.ts");
  const loner = await quiet.agent();
  const crowd = await Promise.all(Array.from({ length: SESSIONS }, () => crowded.agent()));
  let calls = 0;
  const callNext = () => (crowd[calls++ % SESSIONS] as Agent).run("echo", ECHO_INPUT);
  await repeat(SESSIONS, callNext);

  const cpuPerCall_us = { shipped: [] as number[], thin: [] as number[] };
  async function watchedRate(kind: Subscribers.Kind): Promise<number> {
    await subscribers.call("subscribe", kind, SUBSCRIBERS, crowded.home, await crowded.head());
    calls = 0;
    const took_ms = await timed(async () => {
      await rate(callNext, ROUND_MS);
      cpuPerCall_us[kind].push((await subscribers.call("leaveAt", await crowded.head())) / calls);
    });
    return (calls * 1000) / took_ms;
  }
  /** Finishes a daemon's background summing of events, which would otherwise run while the other is timed. */
  const thenSettle = (daemon: Daemon, measure: () => Promise<number>) => () =>
    measure().finally(daemon.sumEvents);

  const rates = await compare({
    one: thenSettle(quiet, () => rate(() => loner.run("echo", ECHO_INPUT), ROUND_MS)),
    unwatched: thenSettle(crowded, () => rate(callNext, ROUND_MS)),
    shipped: thenSettle(crowded, () => watchedRate("shipped")),
    thin: thenSettle(crowded, () => watchedRate("thin")),
  });
  figure("one session, no subscriber", rates.one, "calls/s");
  figure(`${SESSIONS} sessions, no subscriber`, rates.unwatched, "calls/s");
  ratio(`${SESSIONS} sessions, no subscriber / one session`, rates.unwatched / rates.one);
  for (const kind of ["thin", "shipped"] as const) {
    const watched = `${SESSIONS} sessions, ${SUBSCRIBERS} ${kind} subscribers`;
    figure(watched, rates[kind], "calls/s");
    figure("the subscribers' own CPU time, together", median(cpuPerCall_us[kind].slice(1)), "µs a call");
    ratio(`${watched} / one session`, rates[kind] / rates.one, "≥", 0.5);
  }
}
