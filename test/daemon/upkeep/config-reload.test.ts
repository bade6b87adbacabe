// A saved config holds without a restart, and a bad one changes nothing.
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { startProvider } from "../../support/provider.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";
import { startProxy } from "../models/proxy.ts";

const tools = { paid: tool({ cost: 1 }), free: tool(), send: tool({ effect: "external" }) };

function reload(daemon, config) {
  daemon.writeConfig(config);
  return daemon.call("config.reload");
}

const untilStatus = (daemon, holds) => until(async () => holds(await daemon.call("status")));
const untilCapIs = (daemon, cap) => untilStatus(daemon, ({ spend }) => spend.max_daily_cost === cap);

test("the file is read when it is made, saved in place, saved by a rename, or saved behind a link", async () => {
  const daemon = await startDaemon({ tools });
  const file = join(daemon.home, "config.yaml");
  const agent = await daemon.agent();
  writeFileSync(file, "max_daily_cost: 0.5");
  await untilCapIs(daemon, 0.5);
  await expectRefused(daemon, await agent.submit("paid"), "budget_exceeded");
  writeFileSync(file, "max_daily_cost: 1.5");
  await untilCapIs(daemon, 1.5);
  expect((await agent.submit("paid", { n: 2 })).state).toBe("succeeded");

  const dotfiles = scratch({ "kept.yaml": "max_daily_cost: 2", "new.yaml": "\uFEFFmax_daily_cost: 3\r\n" });
  symlinkSync(join(dotfiles, "kept.yaml"), `${file}.new`);
  renameSync(`${file}.new`, file);
  await untilCapIs(daemon, 2);
  renameSync(join(dotfiles, "new.yaml"), join(dotfiles, "kept.yaml"));
  await untilCapIs(daemon, 3);
  expect((await daemon.events({ type: "config.reloaded" })).map(({ context }) => context)).toEqual(
    Array(4).fill({ changed: ["max_daily_cost"], needs_restart: [] }),
  );
});

test("a bad, empty or missing file is refused, and the cap that was running still holds", async () => {
  const daemon = await startDaemon({ tools, config: "max_daily_cost: 0.5" });
  const file = join(daemon.home, "config.yaml");
  const agent = await daemon.agent();
  let n = 0;
  for (const [save, problem] of [
    [() => writeFileSync(file, "max_daily_cost: 9\nundo_dyas: 1"), /config.yaml:2: .*"undo_days"/],
    [() => writeFileSync(file, ""), /config.yaml is empty or gone/],
    [() => writeFileSync(file, "max_daily_cost: 9\nport: hunter2"), /config.yaml:2: port: .*hunter2/],
    [() => writeFileSync(file, "\ndefault_profile: atuo"), /config.yaml:2: default_profile: .*"atuo"/],
    [() => rmSync(file), /config.yaml is empty or gone/],
    [() => mkdirSync(file), /config.yaml: EISDIR/],
  ]) {
    save();
    await untilStatus(
      daemon,
      ({ config, spend }) => problem.test(config.problem) || spend.max_daily_cost !== 0.5,
    );
    await expectRefused(daemon, await agent.submit("paid", { n: n++ }), "budget_exceeded");
  }
  expect(JSON.stringify(await daemon.events())).not.toContain("hunter2");
  expect(await daemon.events({ type: "config.refused" })).toHaveLength(n);
  expect((await agent.call("status")).config).toBeUndefined();
  expect((await daemon.cli(["status"])).stdout).toMatch(/WARNING: The saved config was refused.*EISDIR/);
  expect(await daemon.cli(["config", "reload"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("EISDIR"),
  });

  rmSync(file, { recursive: true });
  expect((await daemon.cli(["config", "reload"])).stdout).toBe("Changed: max_daily_cost.\n");
  expect((await daemon.call("status")).config).toEqual({ needs_restart: [] });
  expect((await agent.submit("paid")).state).toBe("succeeded");
});

test("settings that need a restart are named until then, and the others hold at once", async () => {
  const daemon = await startDaemon();
  const late = { stage: "none", max_hosts: 2, jail: { idle_s: 5 } };
  const needs_restart = ["stage", "jail.idle_s", "max_hosts"];
  await reload(daemon, { ...late, default_profile: "ci" });
  expect((await daemon.cli(["config", "reload"])).stdout).toContain("stage, jail.idle_s, max_hosts");
  expect((await daemon.call("status")).config).toEqual({ needs_restart });

  const workspace = scratch();
  const agent = await agentIn(daemon, workspace, { profile: null });
  expect(agent.plan.profile).toEqual({ name: "ci", source: "global" });
  await agent.shell("touch staged");
  expect(await agent.changes()).toEqual(["added staged"]);

  await daemon.crashAndRestart();
  expect((await daemon.call("status")).config).toEqual({ needs_restart: [] });
});

test("hosts, slots, the time for approvals, the webhook, the jail and the quota follow the file", async () => {
  const [site, hook] = [await startServer(), await startServer()];
  const daemon = await startDaemon({ tools, config: { max_running_jobs_per_session: 1, max_stage_mb: 1 } });
  const agent = await agentIn(daemon, scratch());
  const large = { path: "large", content: "x".repeat(1.5 * 2 ** 20) };
  expect((await agent.submit("fs.write", large)).error.message).toContain("max_stage_mb");
  expect((await agent.submit("http.get", { url: site.url })).state).toBe("failed");
  const slow = await agent.submit("free", { sleep_ms: 25_000 }, { wait_ms: 0 });
  const queued = await agent.submit("free", {}, { wait_ms: 0 });
  expect(queued.state).toBe("queued");

  const shown = scratch({ note: "shown\n" });
  await reload(daemon, {
    http_hosts: [site.host],
    approval_timeout_s: 0.05,
    webhook: { url: hook.url },
    jail: { env: { GREETING: "hello" }, read_paths: [shown], memory_mb: 64 },
  });
  expect((await agent.ended(queued)).state).toBe("succeeded");
  expect((await agent.call("job.cancel", { id: slow.id })).state).not.toBe("succeeded");
  await agent.run("fs.write", large);
  await agent.run("http.get", { url: site.url });
  expect(await agent.shell(`echo $GREETING; cat ${shown}/note`)).toBe("hello\nshown\n");
  const hog = await agent.submit("shell.exec", { command: "head -c 200M /dev/zero | (tail; :) | sleep 40" });
  expect(hog.error.message).toContain("more than 64 MB");
  const asker = await daemon.agent({ profile: "manual" });
  const asked = await asker.submit("send");
  await until(async () => (await asker.call("job.get", { id: asked.id })).state === "denied");
  await until(() => hook.requests.some(({ body }) => `${body}`.includes("approval.requested")));
});

test("a server that is added, changed or removed disturbs no other, and no approval outlives a change", async () => {
  const kept = scriptedServer({ workspace: "none" });
  const changing = (WHO) => scriptedServer({ workspace: "none", env: { WHO } });
  const daemon = await startDaemon({ config: { mcp_servers: { kept } } });
  const agent = await agentIn(daemon, scratch());
  const asker = await daemon.agent({ profile: "manual" });
  const ask = async (tool, input = {}) => textOf(await agent.run(tool, input));
  const who = { command: "printf $WHO" };
  const keptProcess = await ask("kept.whoami");

  await reload(daemon, { mcp_servers: { kept, other: changing("first") } });
  expect(await ask("other.sh", who)).toBe("first");
  const parked = await asker.submit("other.sh", who);
  await reload(daemon, { mcp_servers: { kept, other: changing("second") } });
  expect(await ask("other.sh", who)).toBe("second");
  await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
  expect(await asker.call("job.get", { id: parked.id })).toMatchObject({
    state: "awaiting_approval",
    attempts: 0,
  });

  const { sleep, count, wake } = markedSleep();
  const inFlight = await agent.submit("other.sh", { command: `${sleep}; true` }, { wait_ms: 0 });
  await until(() => count() === 1);
  await reload(daemon, { mcp_servers: { kept } });
  wake();
  expect((await agent.ended(inFlight)).state).toBe("succeeded");
  await expectRefused(daemon, await agent.submit("other.whoami"), "unknown_tool");
  expect((await daemon.call("mcp.list")).servers.map(({ name }) => name)).toEqual(["kept"]);
  expect(await ask("kept.whoami")).toBe(keptProcess);
});

test("a request that is under way keeps its price, and the next has the new price and provider", async () => {
  const { daemon, provider, agent, held } = await startProxy();
  const { ask, money } = await agent({ max_cost: 10 });
  const usage = { input: 0, output: 100 };
  const { turn, pending } = await held(() => ask("chat", { limit: 100 }));
  const moved = await startProvider((next) => next.answer({ usage }));
  await reload(daemon, { models: moved.models, model_prices: { flat: { input: 0, output: 3000 } } });
  turn.answer({ usage });
  await pending;
  expect((await money()).spent).toBe(0.1);

  await moved.setKey(daemon);
  await ask("chat", { limit: 100 });
  expect((await money()).spent).toBe(0.4);
  expect([provider.turns.length, moved.turns.length]).toEqual([1, 1]);
});
