// Measures the memory of a fresh daemon with all its child processes, and what each active tool adds.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ECHO_INPUT } from "./call.ts";
import { type Daemon, startDaemon } from "./daemon.ts";
import { figure, judged, setUp } from "./measure.ts";

export const IDLE_TARGET_MB = 200;
export const MEMORY_SET_UP =
  "Memory is the resident size of the daemon and all its descendants, summed, so pages that they share count in each.";
const ACTIVATIONS = 500;
const SETTLE_MS = 3000;

interface ProcessSize {
  pid: number;
  resident_mb: number;
}

/** The daemon, followed by each of its descendants. */
async function familyOf({ pid }: Daemon): Promise<ProcessSize[]> {
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="]);
  const processes = stdout.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const family = processes.filter(([id]) => id === pid);
  for (const [parent] of family) family.push(...processes.filter(([, itsParent]) => itsParent === parent));
  if (family.length === 0) throw new Error("the daemon is not running");
  return family.map(([id, , kib]) => ({ pid: Number(id), resident_mb: Number(kib) / 1024 }));
}

export const descendantsOf = async (daemon: Daemon): Promise<ProcessSize[]> =>
  (await familyOf(daemon)).slice(1);

const residentSizesMb = async (daemon: Daemon): Promise<number[]> =>
  (await familyOf(daemon)).map(({ resident_mb }) => resident_mb);

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export const residentMb = async (daemon: Daemon): Promise<number> => sum(await residentSizesMb(daemon));

/** Prints the resident memory by process, and returns the total. */
export async function shownResidentMb(what: string, daemon: Daemon): Promise<number> {
  const sizes = await residentSizesMb(daemon);
  const [own, ...others] = sizes.map(Math.round);
  figure(what, sum(sizes), `MB   (the daemon ${own}, its descendants ${others.join(" + ") || "none"})`);
  return sum(sizes);
}

export async function memorySuite(): Promise<void> {
  setUp(
    `${MEMORY_SET_UP}\nEach is read after ${SETTLE_MS / 1000} s of quiet. An activation is the echo in one more plan of the same session.`,
  );
  await using daemon = await startDaemon();
  const settledMb = (what: string) => sleep(SETTLE_MS).then(() => shownResidentMb(what, daemon));
  judged("memory, idle after the start", await settledMb("after the start"), "MB", "≤", IDLE_TARGET_MB);

  // The first activation also starts a spare host process, so it is left out of the measurement.
  const agent = await daemon.agent();
  await agent.run("echo", ECHO_INPUT);
  const before_mb = await settledMb("with one activation");
  for (let made = 0; made < ACTIVATIONS; made++) await (await agent.inNewPlan()).run("echo", ECHO_INPUT);
  const after_mb = await settledMb(`with ${ACTIVATIONS} more`);
  const { hosts } = await daemon.operator.call("status");
  const live = sum(hosts.map(({ activations }) => activations));
  if (live !== ACTIVATIONS + 1) throw new Error(`${live} activations are live, not ${ACTIVATIONS + 1}`);
  judged("memory per activation", (after_mb - before_mb) / ACTIVATIONS, "MB", "≤", 2);
}
