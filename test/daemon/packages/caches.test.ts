// The package caches that a project's plans share.
import { existsSync, readdirSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { userWith } from "../../support/packages.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

const GIB = 2 ** 30;

/** Gives the folder in which a new project's pip cache lies, with a file of this size in it. */
async function projectWithCache(daemon, name, bytes, unused_ms) {
  await (await agentIn(daemon, scratch())).shell(`touch ~/.cache/pip/${name}`);
  const file = sh(daemon.home, `find "$PWD/package-caches" -name ${name}`).trim();
  // It is sparse, and takes no room.
  truncateSync(file, bytes);
  const used = new Date(Date.now() - unused_ms);
  utimesSync(join(file, "../.."), used, used);
  return file;
}

/** A daemon checks the caches when its first jail starts. */
async function check(daemon) {
  await daemon.stop();
  await daemon.start();
  await (await agentIn(daemon, scratch())).shell("true");
}

test("a cache lasts between a project's plans, and is neither the user's nor another project's", async () => {
  const env = userWith({ ".npm/_cacache/mine": "", ".cache/pip/mine": "" });
  const before = describeTree(env.HOME);
  const { daemon, workspace, agent } = await startInWorkspace({}, { env });
  await agent.shell(
    "echo first | tee ~/.npm/_cacache/kept ~/.cache/pip/kept ~/.npm/not-kept ~/.cargo/not-kept",
  );
  await daemon.call("plan.discard", { id: agent.id });

  const other = await agentIn(daemon, scratch());
  expect(await other.shell("find -L ~ /.jail/caches -name kept -o -name mine")).toBe("");
  await other.shell(`echo other > ~/.npm/_cacache/kept; test ! -e ${daemon.home}/package-caches`);

  const next = await agentIn(daemon, workspace);
  expect(await next.shell("find -L ~ -name '*kept' -exec cat {} +")).toBe("first\nfirst\n");
  expect(describeTree(env.HOME)).toBe(before);
});

test("a project's caches are emptied past their size, also where a program has locked them", async () => {
  const { daemon } = await startInWorkspace({});
  const outside = scratch({ mine: "" });
  const within = await projectWithCache(daemon, "within", LIMITS.package_cache_bytes - GIB / 2, 0);
  const past = await projectWithCache(daemon, "past", LIMITS.package_cache_bytes + 1, 1000);
  sh(join(past, ".."), `mkdir locked; mv past locked; chmod 0 locked; ln -s ${outside} link`);
  await check(daemon);
  await until(() => readdirSync(join(past, "..")).length === 0);
  expect([within, join(outside, "mine")].map(existsSync)).toEqual([true, true]);
});

test("all projects' caches together keep to their size, and the least recently used go", async () => {
  const { daemon } = await startInWorkspace({});
  const bytes = LIMITS.package_cache_bytes - GIB / 2;
  const fitting = Math.floor(LIMITS.package_caches_bytes / bytes);
  const files = [];
  for (let n = 0; n <= fitting; n++)
    files.push(await projectWithCache(daemon, `p${n}`, bytes, n * 3_600_000));
  await check(daemon);
  await until(() => !existsSync(files[fitting]));
  expect(files.filter(existsSync)).toHaveLength(fitting);
});

test("caches that go unused are removed", async () => {
  const { daemon } = await startInWorkspace({});
  const recent = await projectWithCache(daemon, "recent", 1, LIMITS.package_cache_idle_ms - 3_600_000);
  const old = await projectWithCache(daemon, "old", 1, LIMITS.package_cache_idle_ms + 1000);
  await check(daemon);
  await until(() => !existsSync(join(old, "../..")));
  expect(existsSync(recent)).toBe(true);
});

test("a jailed MCP server does not install from the caches that commands write", async () => {
  const { agent } = await startInWorkspace({}, { config: { mcp_servers: { s: scriptedServer() } } });
  await agent.shell("touch ~/.cache/uv/planted");
  expect(textOf(await agent.run("s.sh", { command: "find -L ~ -name planted; echo none" }))).toBe("none\n");
});
