// Measures what a plan's jail costs: the start of a command in it, and its memory while it runs nothing.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { BUBBLEWRAP, requireProgram } from "../src/launcher/programs.js";
import { type Agent, type Daemon, scratchFolder, startDaemon } from "./daemon.ts";
import { compare, figure, judged, latency, ratio, sampled, setUp, timed } from "./measure.ts";
import { descendantsOf } from "./memory.ts";

const BARE_JAIL = "--unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev true".split(" ");
/** An agent thinks for far longer than this between two commands. */
const PAUSE_MS = 50;
const JAILS = 10;
const IDLE_S = 5;

const runTrue = (agent: Agent): Promise<unknown> => agent.run("shell.exec", { command: "true" });
const afterPauses = (call: () => unknown): Promise<number> =>
  sampled(15, () => sleep(PAUSE_MS).then(() => timed(call)));

async function measureStart(workspace: string): Promise<void> {
  await using daemon = await startDaemon();
  const agent = await daemon.agent({ workspace, profile: "full-auto" });
  const bubblewrap = requireProgram(BUBBLEWRAP);
  const bare = (): Promise<unknown> => promisify(execFile)(bubblewrap, BARE_JAIL);
  const times = await compare({
    exec: () => afterPauses(() => runTrue(agent)),
    bare: () => afterPauses(bare),
    execInRow: () => latency(() => runTrue(agent), 300),
    bareInRow: () => latency(bare, 300),
    async first() {
      const fresh = await agent.inNewPlan();
      const took_ms = await timed(() => runTrue(fresh));
      await fresh.closePlan();
      return took_ms;
    },
  });
  figure("a plan's first command, which starts its jail", times.first, "ms");
  figure(`shell.exec of true, ${PAUSE_MS} ms after the last`, times.exec, "ms");
  figure("bare bubblewrap, the same", times.bare, "ms");
  ratio("shell.exec / bubblewrap", times.exec / times.bare, "≤", 1.5);
  figure("shell.exec of true, with no pause", times.execInRow, "ms");
  figure("bare bubblewrap, the same", times.bareInRow, "ms");
  ratio("shell.exec / bubblewrap, with no pause", times.execInRow / times.bareInRow, "≤", 1.5);
}

/** The resident memory of all the daemon's descendants but its host processes. */
async function jailsMb(daemon: Daemon): Promise<number> {
  const { hosts } = await daemon.operator.call("status");
  const others = (await descendantsOf(daemon)).filter(({ pid }) => !hosts.some((host) => host.pid === pid));
  return others.reduce((sum, { resident_mb }) => sum + resident_mb, 0);
}

async function measureIdle(workspace: string): Promise<void> {
  await using daemon = await startDaemon({ jail: { idle_s: IDLE_S } });
  const agent = await daemon.agent({ workspace, profile: "full-auto" });
  await agent.run("fs.list", {});
  const before_mb = await jailsMb(daemon);
  const eachMb = async (): Promise<number> => Math.max(0, (await jailsMb(daemon)) - before_mb) / JAILS;
  await Promise.all(Array.from({ length: JAILS }, async () => runTrue(await agent.inNewPlan())));
  await sleep(1000);
  judged("memory of an idle plan's jail", await eachMb(), "MB", "≤", 40);
  await sleep(IDLE_S * 1000);
  judged("the same after its idle time", await eachMb(), "MB", "≤", 0);
}

export async function jailSuite(): Promise<void> {
  setUp("Memory is the resident size of a jail's processes, summed, so pages that they share count in each.");
  using workspace = scratchFolder();
  await measureStart(workspace.path);
  await measureIdle(workspace.path);
}
