// Works one daemon with ten agents, and checks that it comes back to level at each rest:
// npm run soak -- --minutes 60 --seed 1
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { until } from "../support/daemon.ts";
import { SoakDaemon } from "./daemon.ts";
import { missedLevels } from "./measure/levels.ts";
import { cpuSecondsOf, markedProcesses } from "./measure/processes.ts";
import { Sampler } from "./measure/sampler.ts";
import { levelsTable, workTable } from "./report.ts";
import { startServer } from "./server.ts";
import { Tally } from "./work/tally.ts";
import { startTeam } from "./work/team.ts";

const SHOWN_OF_A_KIND = 10;

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "60" },
    seed: { type: "string", default: "1" },
    rests: { type: "string", default: "4" },
    pace: { type: "string", default: "1" },
    snapshots: { type: "string" },
  },
});
const [minutes, rests, pace] = [values.minutes, values.rests, values.pace].map(Number);
if (!(minutes > 0 && pace > 0 && Number.isInteger(rests) && rests >= 2)) {
  console.error("--minutes and --pace take a number above 0, and --rests a whole number above 1.");
  process.exit(2);
}
const snapshots = values.snapshots && resolve(values.snapshots);
if (snapshots) mkdirSync(snapshots, { recursive: true });

const folder = realpathSync(mkdtempSync(join(tmpdir(), "toolward-soak-")));
const daemon = new SoakDaemon(folder, await startServer(), snapshots);
const tally = new Tally();
const sampler = new Sampler(daemon, tally);
const problems = [];
const descendants = () => markedProcesses(daemon.mark).filter(({ pid }) => pid !== daemon.pid);
const listed = (processes) => processes.map(({ pid, command }) => `${pid} ${command}`).join("; ");

async function soak() {
  await daemon.start();
  const team = await startTeam({ daemon, tally, pace }, values.seed);
  for (let rest = 1; rest <= rests; rest++) {
    await sampler.sampleDuring(team.workFor((minutes * 60_000) / rests));
    await sampler.rest();
    const { heap_mb, left_tables } = sampler.rests.at(-1);
    console.error(
      `Rest ${rest} of ${rests}, after ${Math.round(process.uptime())} s: ${tally.failures.length} steps have failed, ` +
        `the heap has ${heap_mb.toFixed(1)} MB, and these run: ${listed(descendants())}`,
    );
    if (left_tables.length > 0) console.error(`Rows are left in: ${left_tables.join(", ")}`);
  }
}

async function stop() {
  const code = await daemon.stop();
  if (code !== 0) problems.push(`The daemon ended with ${code}.`);
  await until(() => descendants().length === 0).catch(() => {
    const left = descendants();
    problems.push(`These outlived the daemon, and were killed: ${listed(left)}`);
    for (const { pid } of left) process.kill(pid, "SIGKILL");
  });
}

const interrupted = new Promise((_, reject) => {
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => reject(new Error(signal)));
  process.on("unhandledRejection", reject);
});
await Promise.race([soak(), interrupted]).catch((error) =>
  problems.push(`The soak was cut short: ${error.stack}`),
);
const failures = tally.failures.slice();
const cores = (cpuSecondsOf(daemon.pid) + cpuSecondsOf(process.pid)) / (minutes * 60);
await stop();

const machine = `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.version}`;
console.log(
  `Seed ${values.seed}: ${minutes} minutes of work at pace ${pace}, and ${Math.round(process.uptime())} s in all, on ${machine}.
The work took ${cores.toFixed(2)} of a core. ${failures.length} steps failed, and the daemon logged ${daemon.errors.length} errors.\n`,
);
if (sampler.rests.length > 0) console.log(`${levelsTable(sampler)}\n`);
console.log(workTable(tally));

problems.push(
  ...missedLevels(sampler.rests),
  ...[failures, daemon.errors].flatMap((it) => it.slice(0, SHOWN_OF_A_KIND)),
);
const neverDone = [...tally.counts].filter(([, times]) => times === 0).map(([name]) => name);
if (neverDone.length > 0) problems.push(`The run was too short for: ${neverDone.join("; ")}`);
if (problems.length === 0) rmSync(folder, { recursive: true, force: true });
else console.error(`\n${problems.join("\n")}\nAll is kept in ${folder}`);
process.exit(problems.length === 0 ? 0 : 1);
