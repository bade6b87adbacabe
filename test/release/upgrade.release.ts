// The last release, as it was built, works in a home and is killed. Today's daemon goes on there, for that release's programs.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { builtRelease, releaseLauncher } from "../../bench/peers/release.ts";
import { startDaemon, until } from "../support/daemon.ts";
import { isAlive, runCli, scratch } from "../support/system.ts";
import { tool, writeTool } from "../support/tools.ts";
import { describeTree, sh, startInWorkspace } from "../support/workspace.ts";

const { connect } = await import(join(builtRelease(), "dist/client.js"));

/** The release's command line. It throws unless the command succeeds. */
function releaseCli(home, cwd) {
  const options = { cwd, env: { ...process.env, TOOLWARD_HOME: home } };
  return async (line, ...more) =>
    (await promisify(execFile)(process.execPath, [releaseLauncher(), ...line.split(" "), ...more], options))
      .stdout;
}

async function connectAsRelease(home, login = {}) {
  const client = await connect({ home, ...login });
  onTestFinished(() => client.close());
  return client;
}

function newHome() {
  const home = scratch({ "config.yaml": "tools: [tools]\nport: 0\n" });
  writeTool(join(home, "tools"), "asks", tool({ requires_approval: true, cost: 0.5 }));
  writeTool(join(home, "tools"), "mail", tool({ effect: "external", cost: 1 }));
  return home;
}

test("a home that the release left in mid-work opens whole, and its client goes on without a restart", async () => {
  const [home, workspace] = [newHome(), scratch({ applied: "old\n", edited: "old\n", goes: "old\n" })];
  const untouched = describeTree(workspace);
  const toolward = releaseCli(home, workspace);
  await toolward("start");
  const operator = await connectAsRelease(home);
  const { pid } = await operator.call("status");
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
  const { token } = await operator.call("session.create", { profile: "auto", max_cost: 9, workspace });
  const agent = await connectAsRelease(home, { token });
  const newPlan = async () => (await agent.call("plan.create", {})).id;
  const [applied, open, applying, busy] = [
    await newPlan(),
    await newPlan(),
    await newPlan(),
    await newPlan(),
  ];
  const submit = (plan, tool, input, more = {}) => agent.call("job.submit", { plan, tool, input, ...more });
  const shell = (plan, command, more = {}) => submit(plan, "shell.exec", { command }, more);

  const undone = await newPlan();
  await shell(undone, "touch regretted");
  await toolward(`plan apply ${undone}`);
  await shell(applied, "echo new > applied; mkdir made; echo 1 > made/in");
  await toolward(`plan apply ${applied}`);
  await shell(open, "echo new > edited; rm goes; ln -s edited link; printf '\\0\\1' > run; chmod +x run");
  await shell(open, "echo later > later");
  await submit(applying, "fs.write", { path: "asked", content: "asked\n" });
  const { approval } = await agent.call("plan.apply", { id: applying });
  const parked = await submit(open, "asks", { text: "may I?" });
  const sent = await submit(busy, "mail", { sleep_ms: 25_000 }, { wait_ms: 0 });
  await until(
    async () => (await operator.call("events.list", { job: sent.id, type: "job.log" })).events.length,
  );
  await operator.call("plan.undo", { id: undone });
  const diffOf = async (id) => (await agent.call("plan.diff", { id })).files;
  const [diff, { audit }] = [await diffOf(open), await operator.call("status")];
  process.kill(pid, "SIGKILL");
  await until(() => !isAlive(pid));

  await startDaemon({ home });
  expect(await toolward(`audit verify --head ${audit.hash}`).catch(({ stderr }) => stderr)).toMatch(
    /Upgrade/,
  );
  expect(await operator.call("audit.verify", { head: audit.hash })).toMatchObject({ ok: true });
  expect(await toolward("report")).toContain("undone");
  expect(await diffOf(open)).toMatchObject(diff);
  expect(await agent.call("job.get", { id: sent.id })).toMatchObject({ state: "unknown" });
  await toolward(`approve ${parked.approval} ${approval}`);
  // A tool is bundled anew, and an approval does not cover another version of it.
  await toolward("approve --all");
  expect(await agent.call("job.get", { id: parked.id, wait_ms: 30_000 })).toMatchObject({
    state: "succeeded",
  });
  await until(async () => (await agent.call("plan.get", { id: applying })).state === "applied");

  const { checkpoints } = await agent.call("plan.checkpoints", { id: open });
  await toolward(`plan rollback ${open} ${checkpoints[1].id}`);
  expect((await shell(open, "cat link; test -x run; ls")).output.stdout).toBe(
    "new\napplied\nasked\nedited\nlink\nmade\nrun\n",
  );
  await toolward(`plan apply ${open}`);
  expect(sh(workspace, "cat link applied asked")).toBe("new\nnew\nasked\n");
  for (const plan of [open, applying, applied]) await toolward(`plan undo ${plan}`);
  expect(describeTree(workspace)).toBe(untouched);
  expect(await agent.call("session.get", {})).toMatchObject({ spent: 1.5, held: 0 });
});

test("the release's commands and its MCP bridge work against today's daemon", async () => {
  const [home, workspace] = [
    newHome(),
    scratch({ a: "old\n", "team.yaml": "name: team/a\nextends: auto\n" }),
  ];
  const daemon = await startDaemon({ home });
  const toolward = releaseCli(home, workspace);
  const json = async (...args) => JSON.parse(await toolward(...args, "--json"));
  const { id: session } = await json("session create --name ada --profile auto --workspace .");
  const { id: plan } = await json(`plan create --session ${session}`);
  const job = await daemon.call("job.submit", {
    plan,
    tool: "fs.write",
    input: { path: "a", content: "new\n" },
  });
  const parked = await daemon.call("job.submit", { plan, tool: "asks" });

  for (const [command, shown] of [
    ["status", "pid"],
    ['run shell.exec --profile auto --input {"command":"pwd"}', workspace],
    [`job list --plan ${plan}`, job.id],
    [`job show ${job.id}`, "fs.write"],
    [`tool list --plan ${plan}`, "mail"],
    ["tool show fs.read", "path"],
    ["session list", "ada"],
    [`session update ${session} --max-cost 7`, "7.00"],
    [`plan show ${plan}`, "auto"],
    [`plan pause ${plan}`, "paused"],
    [`plan resume ${plan}`, "open"],
    [`plan diff ${plan} --patch`, "+new"],
    [`plan checkpoints ${plan}`, job.id],
    [`plan export ${plan}`, "guardrails"],
    ["approvals", parked.approval],
    [`approve ${parked.approval}`, parked.approval],
    [`policy explain mail --plan ${plan}`, "ask"],
    ["automation-profile add team.yaml", "team/a"],
    ["policy replay --profile ci", parked.id],
    [`plan apply ${plan}`, "applied"],
    ["cost --by tool", "asks"],
    ["report", "ada"],
    [`events --plan ${plan}`, "plan.applied"],
    ["ui --no-open", "#login="],
    [`session revoke ${session}`, session],
  ])
    expect.soft(await toolward(command), command).toMatch(new RegExp(RegExp.escape(shown), "i"));

  const client = new Client({ name: "older", version: "1" });
  const args = [releaseLauncher(), "mcp", "--profile", "auto", "--workspace", workspace];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: daemon.env }));
  const read = await client
    .callTool({ name: "fs_read", arguments: { path: "a" } })
    .finally(() => client.close());
  expect(read.structuredContent).toMatchObject({ content: "new\n" });
});

test("the release's `approve --all` fails, as it did, when an apply meets a conflict", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "old\n" });
  await agent.write("a", "new\n");
  await agent.call("plan.apply", { id: agent.id });
  sh(workspace, "echo mine > a");
  await expect(releaseCli(daemon.env.TOOLWARD_HOME, workspace)("approve --all")).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/\ba\b/),
  });
});

test("today's commands ask for a restart of the release's daemon, and can stop it", async () => {
  const [home, cwd] = [newHome(), scratch()];
  await releaseCli(home, cwd)("start");
  const { pid } = await (await connectAsRelease(home)).call("status");
  onTestFinished(() => void (isAlive(pid) && process.kill(pid, "SIGKILL")));
  const today = (line) => runCli(line.split(" "), { cwd, env: { ...process.env, TOOLWARD_HOME: home } });
  for (const line of ["start", "run fs.list", "wrap -- true", "session list", "session create", "grant list"])
    expect.soft((await today(line)).stderr, line).toMatch(/daemon is version 0\.1\.0.*toolward stop/);
  expect(await today("stop")).toMatchObject({ code: 0, stdout: "Stopped.\n" });
});
