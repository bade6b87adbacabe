// Times a plan that writes, holds, applies and removes a whole node_modules, beside the same work without Toolward.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { BUBBLEWRAP, requireProgram } from "../src/launcher/programs.js";
import { type Agent, type Daemon, scratchFolder, startDaemon } from "./daemon.ts";
import { counted, figure, judged, median, ratio, sampled, setUp, timed } from "./measure.ts";

const run = (program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { maxBuffer: 2 ** 28 });
const PACKAGES = join(import.meta.dirname, "../node_modules");
const ROUNDS = 3;
const STATUS_EVERY_MS = 10;

/** Writes packages of 100 files in 10 folders, as fast as it can. Each file is different, and they average 2 KB. */
export const generating = (files: number): string => `node -e '
  const fs = require("fs"), bytes = require("crypto").randomBytes(2 ** 21);
  for (let n = 0; n < ${files}; n++) {
    const folder = "node_modules/p" + Math.floor(n / 100) + "/lib/" + (Math.floor(n / 10) % 10);
    if (n % 10 === 0) fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(folder + "/" + n + ".js", bytes.subarray(n, n + 20 + (n % 100) * 40));
  }'`;
const COPYING = `cp -a "${PACKAGES}/." node_modules`;
const REMOVING = "rm -rf node_modules";

type Measure = "write" | "bareWrite" | "exec" | "find" | "diff" | "apply" | "copy" | "remove" | "bareRemove";

/** Runs a command under bubblewrap alone, on an overlay of the workspace. */
function inBareJail(scratch: string, workspace: string, command: string): Promise<unknown> {
  const [upper, work] = [mkdtempSync(join(scratch, "upper-")), mkdtempSync(join(scratch, "work-"))];
  const jail = "--unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev".split(" ");
  const overlay = ["--overlay-src", workspace, "--overlay", upper, work, workspace, "--chdir", workspace];
  return run(requireProgram(BUBBLEWRAP), ...jail, ...overlay, "sh", "-c", command);
}

/** Asks for `status` all the time from a session of its own, and keeps the slowest answer of each measure. */
class Bystander {
  readonly worst_ms = new Map<string, number>();
  readonly #agent: Agent;

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  async time(what: string, work: () => Promise<unknown>): Promise<number> {
    // What the last measure has left to write must not count to this one.
    await run("sync");
    let isWorking = true;
    const asking = (async () => {
      for (; isWorking; await sleep(STATUS_EVERY_MS)) {
        const took_ms = await timed(() => this.#agent.client.call("status"));
        this.worst_ms.set(what, Math.max(took_ms, this.worst_ms.get(what) ?? 0));
      }
    })();
    const took_ms = await timed(work).finally(() => (isWorking = false));
    await asking;
    return took_ms;
  }
}

async function oneRound(
  daemon: Daemon,
  bystander: Bystander,
  installing: string,
): Promise<Record<Measure, number>> {
  using scratch = scratchFolder();
  const workspace = join(scratch.path, "workspace");
  mkdirSync(workspace);
  writeFileSync(join(workspace, ".gitignore"), "node_modules\n");
  const alone = (work: () => Promise<unknown>): Promise<number> => run("sync").then(() => timed(work));
  const exec = (agent: Agent, command: string) => agent.run("shell.exec", { command, timeout_ms: 600_000 });
  const started = async (): Promise<Agent> => {
    const agent = await daemon.agent({ workspace, profile: "full-auto" });
    await exec(agent, "true");
    return agent;
  };

  const bareWrite = await alone(() => inBareJail(scratch.path, workspace, installing));
  const writer = await started();
  const write = await bystander.time("write", () =>
    exec(writer, installing).then(() => exec(writer, "true")),
  );
  const held = await sampled(5, () => bystander.time("exec", () => exec(writer, "true")));
  const diff = await bystander.time("diff", () =>
    daemon.operator.call("plan.diff", { id: writer.plan, fold: true }),
  );
  const apply = await bystander.time("apply", () => daemon.operator.call("plan.apply", { id: writer.plan }));
  await bystander.time("the stage's removal", async () => {
    while ((await run("ls", join(daemon.home, "stages"))).stdout.includes(writer.plan)) await sleep(100);
  });
  const modules = join(workspace, "node_modules");
  const find = await sampled(5, () => timed(() => run("sh", "-c", 'find "$0" > /dev/null', modules)));
  const copy = await alone(() => run("cp", "-a", modules, join(scratch.path, "copy")));

  const bareRemove = await alone(() => inBareJail(scratch.path, workspace, REMOVING));
  const remover = await started();
  const remove = await bystander.time("remove", () => exec(remover, REMOVING));
  await remover.closePlan();
  return { write, bareWrite, exec: held, find, diff, apply, copy, remove, bareRemove };
}

async function measure(files: number, installing: string, rounds: number) {
  await using daemon = await startDaemon({ jail: { read_paths: [PACKAGES] } });
  const bystander = new Bystander(await daemon.agent());
  const results: Record<Measure, number>[] = [];
  while (results.length < rounds) results.push(await oneRound(daemon, bystander, installing));
  const peak_kb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${daemon.pid}/status`, "utf8"))?.[1];
  const times = (what: Measure): number => median(results.map((result) => result[what]));

  console.log(`${counted(files)} files`);
  figure("a command writes them, and `true` follows", times("write"), "ms");
  figure("the first in a bare jail", times("bareWrite"), "ms");
  figure("`true` in the plan that holds them", times("exec"), "ms");
  figure("find", times("find"), "ms");
  figure("plan.diff, folded", times("diff"), "ms");
  figure("plan.apply", times("apply"), "ms");
  figure("cp -a", times("copy"), "ms");
  figure("rm -rf of them in the next plan", times("remove"), "ms");
  figure("the same in a bare jail", times("bareRemove"), "ms");
  for (const [what, worst_ms] of bystander.worst_ms)
    figure(`the worst status during: ${what}`, worst_ms, "ms");
  console.log();
  return { times, worst_ms: Math.max(...bystander.worst_ms.values()), peak_mb: Number(peak_kb) / 1024 };
}

export async function manyFilesSuite(): Promise<void> {
  setUp(
    `A command copies this checkout's packages into the workspace. Each time is the median of ${ROUNDS} rounds.`,
  );
  const files = (await run("find", PACKAGES, "-type", "f")).stdout.split("\n").length - 1;
  const { times, worst_ms, peak_mb } = await measure(files, COPYING, ROUNDS);
  ratio(
    "writing the packages, and the next command / bare jail",
    times("write") / times("bareWrite"),
    "≤",
    1.5,
  );
  ratio("rm -rf of them / bare jail", times("remove") / times("bareRemove"), "≤", 2);
  ratio("applying them / cp -a", times("apply") / times("copy"), "≤", 2);
  ratio("`true` in a plan that holds them / find", times("exec") / times("find"), "≤", 3);
  judged("another session's worst status", worst_ms, "ms", "≤", 100);
  judged("the daemon's peak memory", peak_mb, "MB", "≤", 500);
  console.log();

  setUp("A command generates small files.");
  // One job may change 250,000 paths, folders included, so ten times 25,000 files would be refused.
  const [tenth, whole] = [
    await measure(20_000, generating(20_000), ROUNDS),
    await measure(200_000, generating(200_000), 1),
  ];
  for (const what of ["write", "exec", "apply", "remove"] as const)
    ratio(`${what}: 200,000 files / 20,000`, whole.times(what) / tenth.times(what), "≤", 12);
  judged("another session's worst status with 200,000 files", whole.worst_ms, "ms", "≤", 100);
  judged("the daemon's peak memory with 200,000 files", whole.peak_mb, "MB", "≤", 500);
}
