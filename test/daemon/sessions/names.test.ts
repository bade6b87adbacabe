// What sessions are called, how they are found by that, and the order in which they are listed.
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { mcpClient } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";

shareDaemons();

const shop = () => join(scratch({ "shop/a.txt": "a\n" }), "shop");
const listed = async (daemon, params) => (await daemon.call("session.list", params)).sessions;

test("an MCP client's session is named for it and its project, unless the user has named it", async () => {
  const daemon = await startDaemon();
  const cwd = shop();
  const overHttp = async (kind, name, params = {}) => {
    const { token } = await daemon.call("session.create", { workspace: cwd, ...params });
    await (await mcpClient(daemon, kind, { token, name })).names();
  };
  await Promise.all([
    mcpClient(daemon, "1.x", { cwd, name: "old-stdio" }),
    mcpClient(daemon, "2026", { cwd, name: "new-stdio" }),
    mcpClient(daemon, "2.x", { cwd, name: "flagged", args: ["--name", "ada"] }),
    overHttp("1.x", "old-http"),
    overHttp("2026", "new-http"),
    overHttp("2026", "named-http", { name: "grace" }),
  ]);
  const live = async () =>
    Object.fromEntries((await listed(daemon, { liveness: "live" })).map((it) => [it.client, it.name]));
  await expect.poll(live).toEqual({
    "old-stdio": "old-stdio in shop",
    "new-stdio": "new-stdio in shop",
    flagged: "ada",
    "old-http": "old-http in shop",
    "new-http": "new-http in shop",
    "named-http": "grace",
  });
});

test("a client's name is one short line, and it is given once", async () => {
  const daemon = await startDaemon();
  const { id, token } = await daemon.call("session.create", { workspace: shop() });
  await mcpClient(daemon, "2.x", { token, name: `\x1b[2J<b>a\u202e\nb${"x".repeat(100_000)}` });
  const client = await until(async () => (await daemon.call("session.get", { id })).client);
  expect(client).toBe("[2J<b>a b".padEnd(64, "x"));
  const again = await (await daemon.connect(token)).call("session.identify", { client: "another" });
  expect(again).toMatchObject({ client, name: `${client} in shop` });

  const workspace = join(scratch({ [`${"p".repeat(250)}/a`]: "" }), "p".repeat(250));
  expect((await daemon.call("session.create", { client: "a", workspace })).name).toHaveLength(
    LIMITS.name_chars,
  );
});

test("a command takes a session's name or client, and an ambiguous one lists the candidates", async () => {
  const daemon = await startDaemon({ fresh: true });
  const old = await daemon.call("session.create", { name: "ada" });
  await daemon.call("session.revoke", { id: old.id });
  const ada = await daemon.agent({ name: "ada" });
  const twins = await times(2, () => daemon.agent({ client: "codex", workspace: shop() }));
  const cli = (line) => daemon.cli(line.split(" "));

  const [plans, recorded, ambiguous, unknown] = await Promise.all(
    [
      "plan list --session ada --json",
      "cost record 2 --session ada",
      "session revoke codex",
      "session pause bob",
    ].map(cli),
  );
  expect(plans.json.plans.map(({ id }) => id)).toEqual([ada.plan.id]);
  expect(recorded.stdout).toContain(`${ada.plan.id} has spent $2.00`);
  expect(ambiguous).toMatchObject({ code: 2, stderr: expect.stringContaining("nothing was done") });
  for (const { session } of twins) expect(ambiguous.stderr).toContain(`${session.id} ("codex in shop", live`);
  expect(unknown).toMatchObject({ code: 1, stderr: 'There is no session "bob".\n' });
  expect((await daemon.call("status")).sessions.active).toBe(3);

  expect((await cli("session revoke ada --json")).json).toMatchObject({
    id: ada.session.id,
    state: "revoked",
  });
  await daemon.call("session.revoke", { id: twins[0].session.id });
  expect((await daemon.call("session.search", { name: "codex" })).id).toBe(twins[1].session.id);
  await (await daemon.agent()).call("session.identify", { client: "codex" });
  await expect(daemon.call("session.search", { name: "codex" })).rejects.toThrow("fits several");
});

test("live sessions are listed before any number of later ones, and paging skips none", async () => {
  const daemon = await startDaemon({ fresh: true });
  const live = [await daemon.agent(), await daemon.agent()].map(({ session }) => session.id).reverse();
  const cwd = shop();
  const input = JSON.stringify({ path: "b.txt", content: "" });
  await daemon.cli(["run", "fs.write", "--profile", "auto", "--input", input], { cwd });
  const [run] = await listed(daemon);
  expect(run).toMatchObject({ name: "toolward run in shop", made_by: "run", project: cwd, liveness: "idle" });
  const ended = await times(200, () => daemon.call("session.create"));
  await Promise.all(ended.map(({ id }) => daemon.call("session.revoke", { id })));
  const endedIds = ended.map(({ id }) => id).reverse();

  for (const limit of [1, 2, 3, 150]) {
    const ids = [];
    for (let cursor = undefined, pages = 0; pages < 5 && (pages === 0 || cursor); pages++) {
      const page = await daemon.call("session.list", { order: "live_first", limit, cursor });
      ids.push(...page.sessions.map(({ id }) => id));
      cursor = page.next_cursor;
    }
    expect(ids).toEqual([...live, run.id, ...endedIds].slice(0, 5 * limit));
  }
  expect((await listed(daemon, { limit: 1 }))[0].id).toBe(endedIds[0]);
  const { json } = await daemon.cli(["session", "list", "--limit", "1", "--json"]);
  expect(json).toMatchObject({ sessions: [{ id: live[0] }], counts: { live: 2, idle: 1, ended: 200 } });

  // Nobody has the token of a run, so its session ends with its plan.
  const [plan] = (await daemon.call("plan.list", { session: run.id })).plans;
  await daemon.call("plan.apply", { id: plan.id });
  expect((await daemon.call("session.list")).counts).toEqual({ live: 2, idle: 0, ended: 201 });
});
