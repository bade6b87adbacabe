// A client that restarts `toolward mcp` goes on in its plan and its budget.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { CLI_ARGS, isAlive, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();

const CAPPED = ["--profile", "full-auto", "--max-cost", "5"];

async function start() {
  const daemon = await startDaemon({ tools: { pay: tool({ cost: 3 }) } });
  const cwd = scratch();
  async function connect(args = CAPPED, more = {}) {
    const { client, call } = await mcpClient(daemon, "2.x", { cwd, args, ...more });
    const first = await call("toolward_status");
    const { pid } = client.transport;
    return {
      ...first.structuredContent,
      news: textOf(first),
      instructions: client.getInstructions(),
      pid,
      call,
      write: (path) => call("fs_write", { path, content: "" }),
      close: () => client.close().then(() => until(() => !isAlive(pid))),
    };
  }
  return { daemon, connect };
}

async function kill(pid) {
  process.kill(pid, "SIGKILL");
  await until(() => !isAlive(pid));
}

test("a restart keeps the staged work and what was spent, and only --fresh gives a new budget", async () => {
  const { connect } = await start();
  const first = await connect();
  expect(first.news).not.toContain("Earlier");
  await first.write("a");
  await first.call("pay");
  await kill(first.pid);

  const second = await connect();
  expect([second.plan.id, second.budget.left]).toEqual([first.plan.id, 2]);
  for (const told of [second.news, second.instructions])
    expect(told).toMatch(/Earlier work is staged, in 1 file/);
  expect(textOf(await second.call("fs_list"))).toBe("a\n");
  await second.call("toolward_apply");
  await second.close();

  const third = await connect();
  expect(textOf(await third.call("pay"))).toContain("budget_exceeded");
  await third.close();
  const raised = await connect(CAPPED.with(-1, "6"));
  expect(raised.budget).toMatchObject({ max_cost: 6, left: 3 });
  await raised.close();
  expect((await connect([...CAPPED, "--fresh"])).budget.left).toBe(5);
});

test("two clients in one folder never get each other's plan", async () => {
  const { connect } = await start();
  const [one, two] = await Promise.all([connect(), connect()]);
  await Promise.all([one.write("one"), two.write("two"), one.call("pay")]);
  await two.close();
  const twoAgain = await connect();
  expect(twoAgain.plan.id).toBe(two.plan.id);
  expect(one.plan.id).not.toBe(two.plan.id);

  await Promise.all([one.close(), twoAgain.close()]);
  const either = await connect();
  expect([either.plan.changed_files, either.budget.left]).toEqual([0, 2]);
  expect(either.news).toContain("staged changes in another plan");
  await either.write("three");
  await either.close();
  expect((await connect(CAPPED, { name: "another client" })).plan.changed_files).toBe(0);
  expect((await connect([...CAPPED, "--name", "other"])).news).not.toContain("staged changes");
  expect((await connect()).plan.id).toBe(either.plan.id);
});

test.runIf(process.platform === "linux")("a plan is kept for a client that still runs", async () => {
  const { connect } = await start();
  const running = await connect(CAPPED, { startedBy: ["sh", "-c", '"$@"; exec sleep 600', "sh"] });
  await running.write("a");
  await kill(Number(readFileSync(`/proc/${running.pid}/task/${running.pid}/children`, "utf8")));
  const other = await connect();
  expect(other.plan.changed_files).toBe(0);
  await Promise.all([other.close(), kill(running.pid)]);
  expect((await connect()).plan.id).toBe(running.plan.id);
});

test("a restart never goes on under a profile that the user has since replaced", async () => {
  const { daemon, connect } = await start();
  const define = (guards) =>
    daemon.call("automation_profile.add", { profile: { name: "restarted", extends: "full-auto", guards } });
  await define({});
  const args = CAPPED.with(1, "restarted");
  const first = await connect(args);
  await first.write("a");
  await first.call("pay");
  await first.close();

  const cautious = await connect(CAPPED.with(1, "cautious"));
  expect(cautious.plan).toMatchObject({ profile: "cautious", changed_files: 0 });
  await define({ tool_denylist: ["fs.write"] });
  const edited = await connect(args);
  expect(textOf(await edited.write("b"))).toMatch(/^denied/);
  expect(edited.budget.left).toBe(2);
  expect(edited.news).toContain("staged changes in another plan");
  expect(await daemon.call("plan.get", { id: first.plan.id })).toMatchObject({
    state: "open",
    changed_files: 1,
  });
});

test("a restart keeps a cap that the operator has lowered, and what a plan has used of its own", async () => {
  const { daemon, connect } = await start();
  const args = CAPPED.with(1, await daemon.profile({ guards: { max_total_cost: 4 } })).with(-1, "100");
  const first = await connect(args);
  const { session } = await daemon.call("plan.get", { id: first.plan.id });
  await daemon.call("session.update", { id: session, max_cost: 50 });
  await first.close();
  const second = await connect(args);
  expect(second.budget.max_cost).toBe(50);
  expect((await second.call("pay")).isError).toBeFalsy();
  await second.call("shell_start", { command: "sleep 600" });
  await second.close();
  expect((await daemon.call("process.list", { plan: second.plan.id })).processes).toMatchObject([
    { running: false },
  ]);
  expect(textOf(await (await connect(args)).call("pay"))).toMatch(/^denied/);
});

test("a wrong option ends the command, though its client keeps the input open", async () => {
  const { daemon } = await start();
  const child = spawn(process.execPath, [...CLI_ARGS, "mcp", "--profile", "nope"], {
    env: daemon.env,
    cwd: scratch(),
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.write("{}\n");
  expect((await once(child, "exit"))[0]).toBeGreaterThan(0);
});
