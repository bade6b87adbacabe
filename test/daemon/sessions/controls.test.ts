// Pausing and revoking a whole session.
import { basename } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { runsOf } from "../../support/jobs.ts";
import { mcpClient } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { isAlive, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { wrapStandIn } from "../agents/stand-in.ts";
import { startProxy } from "../models/proxy.ts";

shareDaemons();

const tools = { echo: tool() };

test("a paused session starts nothing, in any plan, until it is resumed", async () => {
  const { daemon, provider, agent: newAgent } = await startProxy({ tools });
  const agent = await newAgent({ name: "ada", profile: "full-auto", workspace: scratch() });
  const other = await newAgent();
  await agent.submit("fs.write", { path: "a", content: "" });
  expect((await daemon.cli(["session", "pause", "ada"])).stdout).toContain("paused, live");

  const later = await agent.call("plan.create");
  const jobs = [
    await agent.submit("echo", {}, { wait_ms: 0 }),
    await agent.submit("echo", {}, { wait_ms: 0, plan: later.id }),
  ];
  const answer = agent.ask("messages", { limit: 10 });
  const states = async () =>
    (await agent.call("job.list", { limit: 3 })).jobs.map(({ tool, state }) => `${tool} ${state}`);
  await expect.poll(states).toEqual(["model.anthropic queued", "echo queued", "echo queued"]);
  for (const method of ["plan.apply", "plan.merge", "plan.discard", "plan.close"])
    await expect(agent.call(method, { id: agent.plan.id })).rejects.toThrow("paused");
  // Neither of these ends the pause, and both look for jobs to start.
  await daemon.call("plan.resume", { id: later.id });
  await daemon.cli(["session", "resume", "ada", "--only", "breaker"]);
  expect((await other.submit("echo")).state).toBe("succeeded");
  for (const job of jobs) expect(await runsOf(daemon, job)).toBe(0);
  expect(provider.turns).toEqual([]);

  await daemon.call("session.resume", { id: agent.session.id });
  for (const job of jobs) expect((await agent.ended(job)).state).toBe("succeeded");
  expect((await answer).status).toBe(200);
});

test("a pause and a revoke stop a wrapped agent, and only the pause keeps its work", async () => {
  const daemon = await startDaemon({ tools });
  const workspace = scratch();
  const first = await wrapStandIn(daemon, workspace, ["--", "codex"]);
  const { id, name, liveness } = await daemon.call("session.search", { name: "codex" });
  expect([name, liveness]).toEqual([`codex in ${basename(workspace)}`, "live"]);
  await first.shell("echo work > a");
  const run = async () => (await daemon.call("wrap.list", { plan: first.plan })).runs[0];

  await daemon.call("session.pause", { id });
  await expect.poll(run).toMatchObject({ running: false, ended_because: "its session was paused" });
  expect(await daemon.call("plan.get", { id: first.plan })).toMatchObject({
    state: "open",
    changed_files: 1,
  });
  const asked = { resume: first.plan, command: ["true"], program: "/bin/true", cwd: workspace, env: {} };
  await expect(daemon.call("wrap.start", asked)).rejects.toThrow(`toolward session resume ${id}`);

  await daemon.call("session.resume", { id });
  await wrapStandIn(daemon, workspace, ["--resume", first.plan, "--", "codex"]);
  expect((await run()).running).toBe(true);
  await daemon.call("session.revoke", { id });
  await expect.poll(run).toMatchObject({ running: false });
  expect((await daemon.call("plan.get", { id: first.plan })).state).toBe("cancelled");
});

async function startClients() {
  const daemon = await startDaemon({ tools });
  const cwd = scratch();
  async function connect(args = []) {
    const { client, call } = await mcpClient(daemon, "2.x", { cwd, args: ["--wait", "0", ...args] });
    const { pid } = client.transport;
    const [session] = (await daemon.call("session.list", { limit: 1 })).sessions;
    return { call, session, close: () => client.close().then(() => until(() => !isAlive(pid))) };
  }
  return { daemon, connect };
}

test("a revoked MCP client gets no new session until it is readmitted", async () => {
  const { daemon, connect } = await startClients();
  const first = await connect();
  const { id } = first.session;
  expect(await daemon.call("session.revoke", { id })).toMatchObject({ locked_out: true });
  expect(await first.call("echo")).toMatchObject({ isError: true });
  await expect(connect()).rejects.toThrow();
  await first.close();
  await expect(connect(["--fresh"])).rejects.toThrow();
  expect((await daemon.call("session.list", { limit: 1 })).sessions).toMatchObject([{ id }]);
  expect(await daemon.events({ type: "job.admitted" })).toEqual([]);

  await daemon.call("session.readmit", { id });
  const next = await connect();
  expect(next.session).toMatchObject({ state: "active", liveness: "live" });
  // The command revokes its own unused session as it ends, which must lock nobody out.
  await next.close();
  expect(await daemon.call("session.get", { id: next.session.id })).toMatchObject({
    state: "revoked",
    locked_out: false,
  });
});

test("an MCP client that restarts stays paused", async () => {
  const { daemon, connect } = await startClients();
  const first = await connect();
  await daemon.call("session.pause", { id: first.session.id });
  const early = await connect();
  expect(early.session).toMatchObject({ paused: true, id: expect.not.stringMatching(first.session.id) });
  await daemon.call("session.resume", { id: early.session.id });
  await Promise.all([early.close(), first.close()]);
  const fresh = await connect(["--fresh"]);
  expect(fresh.session).toMatchObject({ paused: true, id: expect.not.stringMatching(first.session.id) });
  await fresh.call("echo");
  expect((await daemon.call("job.list", { session: fresh.session.id })).jobs).toMatchObject([
    { state: "queued" },
  ]);
});
