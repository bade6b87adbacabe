// P5: no command can use up the user's processes and threads, and the daemon survives a shortage of them.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { taskLimits } from "../../../sandbox/process/tasks.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer } from "../../support/mcp.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { agentIn } from "../../support/workspace.ts";

/** The kernel does not hold root to `ulimit -u`. The daemon's own watch applies to root too. */
const isRoot = process.getuid() === 0;
/** High enough that the tasks of the other test file that runs as this user hardly count. */
const ULIMIT = 4000;
/**
 * Either message will do: other tests run as the same user, and may bring it near the limit before a jail has
 * used its quarter.
 */
const ENDED_FOR_TASKS = /started more than 1000 processes and threads|had the most processes and threads/;

const setLimit = (daemon, limit) => execFileSync("prlimit", [`--pid=${daemon.pid}`, limit]);

/** `threads` starts a fixed number, so the machine is never at risk. */
function folderWithThreads() {
  const bin = scratch();
  execFileSync("cc", [
    "-pthread",
    "-o",
    join(bin, "threads"),
    join(import.meta.dirname, "../../support/threads.c"),
  ]);
  return bin;
}

/** Starts a daemon under a low `ulimit -u`, which applies to no other process. */
async function startUnderUlimit(config = {}, ulimit = ULIMIT) {
  const bin = folderWithThreads();
  const mcp_servers = { scripted: scriptedServer() };
  const daemon = await startDaemon({ config: { jail: { read_paths: [bin] }, mcp_servers, ...config } });
  setLimit(daemon, `--nproc=${ulimit}`);
  const newAgent = () => agentIn(daemon, scratch({ "hay.txt": "a needle\n" }), { profile: "full-auto" });
  return { daemon, newAgent, threads: join(bin, "threads") };
}

const begin = (agent, command) => agent.submit("shell.exec", { command }, { wait_ms: 0 });

// These three tests are in this file so that they never run alongside the tests with a low process limit.
test("a command that starts too many processes is ended", async () => {
  const agent = await agentIn(await startDaemon(), scratch());
  const { error } = await agent.ended(await begin(agent, "for i in $(seq 1100); do sleep 60 & done; wait"));
  expect(error?.message ?? "no error").toMatch(/more than 1024 processes/);
});

test("sleeping processes are seldom measured", async () => {
  const daemon = await startDaemon();
  const agent = await agentIn(daemon, scratch());
  const { sleep, count } = markedSleep();
  await begin(agent, `for i in $(seq 900); do ${sleep} & done; wait`);
  await until(() => count() === 900);
  // Reads are counted in place of time, so that a busy machine changes nothing. One measurement takes 1800.
  const reads = () => Number(/^syscr: (\d+)/m.exec(read(daemon.pid, `task/${daemon.pid}/io`))[1]);
  const before = reads();
  await setTimeout(4000);
  expect(reads() - before).toBeLessThan(15 * 1800);
  expect(count()).toBe(900);
});

test("a command that starts too many threads is ended", async () => {
  const bin = folderWithThreads();
  const agent = await agentIn(await startDaemon({ config: { jail: { read_paths: [bin] } } }), scratch());
  const { per_program } = taskLimits();
  const { error } = await agent.submit("shell.exec", {
    command: `${bin}/threads ${per_program}`,
    timeout_ms: 15_000,
  });
  expect(error.message).toContain(`more than ${per_program} processes and threads`);
});

test("a command that starts threads without end is ended alone, while another session goes on", async () => {
  const { newAgent, threads } = await startUnderUlimit();
  const [greedy, waiting, working] = [await newAgent(), await newAgent(), await newAgent()];
  const { sleep, count } = markedSleep();
  await begin(waiting, sleep);
  await until(() => count() === 1);

  let hasEnded = false;
  const ended = greedy.ended(await begin(greedy, `${threads} ${ULIMIT}`)).finally(() => (hasEnded = true));
  do {
    expect(await working.shell("echo on | cat")).toBe("on\n");
    expect((await working.run("fs.search", { pattern: "needle" })).matches).toHaveLength(1);
  } while (!hasEnded);
  expect((await ended).error.message).toMatch(ENDED_FOR_TASKS);
  expect(count()).toBe(1);
});

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

const pidsOf = (command) =>
  readdirSync("/proc")
    .filter((pid) => read(pid, "cmdline").startsWith(command))
    .map(Number);

test.skipIf(isRoot)(
  "while the daemon is not looking, the kernel caps each jail and all of them together",
  async () => {
    const { daemon, newAgent, threads } = await startUnderUlimit();
    const { sleep, count } = markedSleep();
    // Each command waits without starting a process, since none may be available by then.
    const start = `${sleep} & wait; ulimit -u ${ULIMIT}; exec ${threads} ${ULIMIT}`;
    for (let jails = 0; jails < 5; jails++) await begin(await newAgent(), start);
    await until(() => count() === 5);

    process.kill(daemon.pid, "SIGSTOP");
    try {
      for (const pid of pidsOf(`${sleep.replace(" ", "\0")}\0`)) process.kill(pid);
      const counts = await until(() => {
        const settled = pidsOf(`${threads}\0`).filter((pid) => read(pid, "comm") === "settled\n");
        return settled.length === 5 && settled.map((pid) => readdirSync(`/proc/${pid}/task`).length);
      });
      expect(Math.max(...counts)).toBeLessThan(ULIMIT / 4 + 25);
      expect(counts.reduce((sum, count) => sum + count)).toBeLessThan((ULIMIT * 7) / 8);
    } finally {
      process.kill(daemon.pid, "SIGCONT");
    }
  },
);

test("a program with a usual number of threads runs under a low limit", async () => {
  const { newAgent } = await startUnderUlimit();
  const agent = await newAgent();
  const workers = `const { Worker } = require("worker_threads");
    for (let i = 0; i < 8; i++) new Worker("require('child_process').execSync('true')", { eval: true });`;
  await agent.write("workers.cjs", workers);
  await agent.shell("node workers.cjs");
});

test("commands that are each within the cap cannot use up the user's tasks together", async () => {
  const { daemon, newAgent, threads } = await startUnderUlimit();
  const [modest, agents] = [await newAgent(), await Promise.all(Array.from({ length: 6 }, newAgent))];
  const { sleep, count } = markedSleep();
  await begin(modest, sleep);
  await until(() => count() === 1);
  const jobs = await Promise.all(agents.map((agent) => begin(agent, `${threads} 950`)));

  // No more than three of them fit into three quarters of the limit.
  const errors = async () =>
    (await Promise.all(jobs.map(({ id }) => daemon.call("job.get", { id })))).flatMap(
      ({ error }) => error ?? [],
    );
  await until(async () => (await errors()).length >= 3);
  await until(async () => (await errors()).some(({ message }) => message.includes("had the most")));
  const latecomer = await newAgent();
  // Each try is a new step, and they are spaced, since a moment's shortage must not use up retries or trip the breaker.
  let tries = 0;
  await until(async () => {
    const { output } = await latecomer.submit("shell.exec", { command: `echo on # ${++tries}` });
    return output?.stdout === "on\n" || setTimeout(2000);
  });
  expect(count()).toBe(1);
});

test("when a plan's processes together have too many tasks, the one with the most ends", async () => {
  const { newAgent, threads } = await startUnderUlimit({}, 6000);
  const agent = await newAgent();
  for (const count of [1400, 850, 850]) await agent.run("shell.start", { command: `${threads} ${count}` });
  const ended = await until(async () => {
    const { processes } = await agent.run("shell.list", {});
    return processes.some(({ running }) => !running) && processes.filter(({ running }) => !running);
  });
  expect(ended).toMatchObject([
    {
      command: `${threads} 1400`,
      ended_because: expect.stringMatching(/the plan's programs together had more than 3000/),
    },
  ]);
});

test("a jailed MCP server that starts threads without end is ended", async () => {
  const { newAgent, threads } = await startUnderUlimit();
  const agent = await newAgent();
  const job = await agent.submit("scripted.sh", { command: `${threads} ${ULIMIT}` }, { wait_ms: 0 });
  expect((await agent.ended(job)).error.message).toMatch(ENDED_FOR_TASKS);
});

test("a command that cannot be started for want of descriptors or processes fails alone, and says why", async () => {
  const code = `export const execute = (_, ctx) => ctx.exec("echo ran");`;
  const daemon = await startDaemon({ tools: { runner: { code, grants: { exec: true } } } });
  const agent = await daemon.agent({ profile: "full-auto" });
  const runs = async () => expect((await agent.submit("runner")).output).toMatchObject({ stdout: "ran\n" });
  await runs();

  const soft = (name) => `${execFileSync("prlimit", [name, "--output=SOFT", "--noheadings"])}`.trim();
  for (const name of isRoot ? ["--nofile"] : ["--nofile", "--nproc"]) {
    const newcomers = await Promise.all([1, 2, 3].map(() => daemon.agent()));
    setLimit(daemon, `${name}=8:`);
    // A jail keeps one shell ready, so the next command may need nothing new.
    await agent.submit("runner", { spare: name });
    // More tries than the daemon has unused pipes.
    for (let tries = 0; tries < 15; tries++)
      expect((await agent.submit("runner", { tries })).error.message).toMatch(
        /run out of processes .* or open files/,
      );
    // The first new session gets the spare host, and the others need new ones.
    for (const newcomer of newcomers)
      expect((await newcomer.submit("runner")).error.message).toMatch(
        /run out of processes .* or open files/,
      );
    setLimit(daemon, `${name}=${soft(name)}:`);
    await runs();
    expect((await newcomers[2].submit("runner", { again: true })).state).toBe("succeeded");
  }
});
