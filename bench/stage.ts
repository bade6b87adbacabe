// Times staging with the overlay, on copies of this checkout's packages and on a tree ten times as large.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { RIPGREP, requireProgram } from "../src/launcher/programs.js";
import { type Daemon, scratchFolder, startDaemon } from "./daemon.ts";
import { compare, counted, figure, latency, ratio, sampled, timed } from "./measure.ts";

const run = (program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { maxBuffer: 2 ** 28 });
const PACKAGES = join(import.meta.dirname, "../node_modules");
/** A pattern that rarely matches, so that both searches read the whole tree. */
const PATTERN = "class \\w+ extends Piscina|toolward-needle";
const TEN_FILES = "for i in 0 1 2 3 4 5 6 7 8 9; do echo $RANDOM >> changed-$i; done";

/** The measurements of one tree, each as a function that takes one sample. */
async function contenders(daemon: Daemon, workspace: string) {
  const newAgent = () => daemon.agent({ workspace, profile: "full-auto" });
  const agent = await newAgent();
  const { client, plan: id } = agent;
  const change = () => agent.run("shell.exec", { command: TEN_FILES });
  const firstCall = (tool: string, input: object) => async (): Promise<number> => {
    const fresh = await newAgent();
    const took_ms = await timed(() => fresh.run(tool, input));
    await fresh.closePlan();
    return took_ms;
  };
  async function rollBack(): Promise<number> {
    const job = await change();
    const { checkpoints } = await client.call("plan.checkpoints", { id });
    const checkpoint = checkpoints.find((it) => it.job === job.id)?.id ?? "";
    return timed(() => client.call("plan.rollback", { id, checkpoint }));
  }
  await change();
  const ripgrep = requireProgram(RIPGREP);
  return {
    firstWrite: firstCall("fs.write", { path: "new", content: "x" }),
    firstCommand: firstCall("shell.exec", { command: "echo x > new" }),
    checkpoint: () => latency(change, 100, 5),
    diff: () => latency(() => client.call("plan.diff", { id }), 100, 5),
    rollback: () => sampled(3, rollBack),
    exec: () => latency(() => agent.run("shell.exec", { command: "true" }), 200),
    search: () => timed(() => agent.run("fs.search", { pattern: PATTERN })),
    ripgrep: () =>
      timed(() =>
        run(ripgrep, "--hidden", "--no-require-git", PATTERN, workspace).catch(
          (error) => error.code === 1 || Promise.reject(error),
        ),
      ),
  };
}

export async function stageSuite(): Promise<void> {
  using scratch = scratchFolder();
  await using daemon = await startDaemon();
  const results = [];
  for (const copies of [1, 10]) {
    const workspace = join(scratch.path, `tree-${copies}`);
    mkdirSync(workspace);
    let copy_ms = 0;
    for (let copy = 0; copy < copies; copy++)
      copy_ms += await timed(() => run("cp", "-a", PACKAGES, join(workspace, `${copy}`)));
    await run("sync");
    const files = (await run("find", workspace, "-type", "f")).stdout.split("\n").length - 1;
    const times = await compare(await contenders(daemon, workspace));
    results.push(times);

    const tree = `${counted(files)} files`;
    console.log(tree);
    figure("cp -a", copy_ms, "ms");
    figure("a plan's first write, by fs.write", times.firstWrite, "ms");
    figure("a plan's first write, by a command", times.firstCommand, "ms");
    ratio(
      `${tree}: the slower first write / cp -a`,
      Math.max(times.firstWrite, times.firstCommand) / copy_ms,
      "≤",
      0.1,
    );
    figure("a command that changes ten files, with its checkpoint", times.checkpoint, "ms");
    figure("plan.diff of them", times.diff, "ms");
    figure("plan.rollback of them", times.rollback, "ms");
    figure("shell.exec of true", times.exec, "ms");
    figure("fs.search of the staged tree", times.search, "ms");
    figure("ripgrep", times.ripgrep, "ms");
    ratio(`${tree}: fs.search / ripgrep`, times.search / times.ripgrep, "≤", 3);
    console.log();
  }
  const [small, large] = results;
  for (const what of ["exec", "checkpoint", "diff", "rollback"] as const) {
    if (small && large) ratio(`${what}, ten times the tree / the tree`, large[what] / small[what], "≤", 1.5);
  }
}
