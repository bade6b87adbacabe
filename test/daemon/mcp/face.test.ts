import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, mcpClient, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { runCli, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { sh } from "../../support/workspace.ts";

shareDaemons();

const MAIL = tool({
  effect: "external",
  requires_approval: true,
  cost: 1,
  output: { type: "object", required: ["to"] },
});
const waiting = async (daemon) => (await daemon.call("approval.list")).approvals;
const decide = async (daemon, decision, reason) =>
  daemon.call("approval.decide", { id: (await waiting(daemon))[0].id, decision, reason });

test("a parked call is answered as pending; sending it again joins it, also once it has run", async () => {
  const daemon = await startDaemon({ tools: { mail: MAIL } });
  const { call, names } = await mcpAgent(daemon, "1.x", "stdio", {
    workspace: scratch(),
    args: ["--wait", "1", "--max-cost", "2"],
  });
  await names();
  const results = await Promise.all([call("mail", { to: "a", n: 1 }), call("mail", { n: 1, to: "a" })]);
  const { id } = results[0].structuredContent.toolward;
  for (const result of [
    ...results,
    await call("mail", { to: "a", n: 1 }),
    await call("toolward_wait", { id }),
  ]) {
    expect(result.isError).toBeFalsy();
    expect(textOf(result)).toMatch(new RegExp(`pending.*toolward_wait.*${id}`));
  }
  expect(await waiting(daemon)).toHaveLength(1);

  await daemon.crashAndRestart();
  await decide(daemon, "approve");
  await daemon.call("job.get", { id, wait_ms: 20_000 });
  expect((await call("mail", { to: "a", n: 1 })).structuredContent).toEqual({ to: "a", n: 1 });
  expect((await call("toolward_status")).structuredContent.budget).toEqual({
    max_cost: 2,
    spent: 1,
    held: 0,
    left: 1,
  });

  // Once the result has been given, the same call is a new one.
  const again = (await call("mail", { to: "a", n: 1 })).structuredContent.toolward;
  expect(again.id).not.toBe(id);
  await decide(daemon, "deny", "once is enough");
  expect(await call("toolward_wait", { id: again.id })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("once is enough") }],
  });
});

test("a pending write that was rolled back before its result was given is made again", async () => {
  const daemon = await startDaemon();
  const { call } = await mcpAgent(daemon, "2.x", "stdio", {
    profile: "supervised",
    workspace: scratch(),
    args: ["--wait", "1"],
  });
  const { id } = (await call("fs_write", { path: "a", content: "one" })).structuredContent.toolward;
  await decide(daemon, "approve");
  const { plan } = await daemon.call("job.get", { id, wait_ms: 20_000 });
  const [{ id: checkpoint }] = (await daemon.call("plan.checkpoints", { id: plan })).checkpoints;
  await daemon.call("plan.rollback", { id: plan, checkpoint });
  await call("fs_write", { path: "a", content: "one" });
  await until(async () => (await daemon.call("plan.get", { id: plan })).changed_files === 1);
});

test("staged work and a parked call outlive the connection, and an idle session does not", async () => {
  const workspace = scratch();
  const daemon = await startDaemon({ tools: { mail: MAIL } });
  const idle = await mcpAgent(daemon, "2.x", "stdio", { workspace });
  await idle.client.close();
  await until(async () => (await daemon.call("status")).sessions.active === 0);

  const { token } = await daemon.call("session.create", { profile: "auto", workspace });
  const connect = () => mcpClient(daemon, "2.x", { env: { TOOLWARD_TOKEN: token }, args: ["--wait", "1"] });
  const first = await connect();
  await first.call("fs_write", { path: "new", content: "kept\n" });
  first.call("mail", { to: "a" }).catch(() => {});
  const [{ job }] = await until(async () =>
    (await waiting(daemon)).length > 0 ? waiting(daemon) : undefined,
  );
  await first.client.close();

  const { call } = await connect();
  expect((await call("mail", { to: "a" })).structuredContent.toolward.id).toBe(job);
  await decide(daemon, "deny");
  expect(textOf(await call("toolward_diff"))).toContain("+kept");
  const { id } = (await call("toolward_apply")).structuredContent.toolward;
  expect(sh(workspace, "ls")).toBe("");
  await decide(daemon, "approve");
  expect(textOf(await call("toolward_wait", { id }))).toMatch(/applied/);
  expect((await call("fs_read", { path: "new" })).structuredContent.content).toBe("kept\n");

  await daemon.call("plan.cancel", { id: (await call("toolward_status")).structuredContent.plan.id });
  expect(textOf(await call("fs_list"))).toMatch(/operator has cancelled/);
});

test("a large result is stored and paged, and names are unique and within 64", async () => {
  const named = (name) => [name, { code: `export const execute = () => ${JSON.stringify(name)};` }];
  const gated = ["a.b", "a_b", "toolward.wait", `${"x".repeat(70)}.one`, `${"x".repeat(70)}.two`];
  const big = { code: `export const execute = () => "😀ab".repeat(40_000);` };
  const text = { code: "export const execute = (input) => input.length;", input: { type: "string" } };
  const daemon = await startDaemon({ tools: { big, text, ...Object.fromEntries(gated.map(named)) } });
  const { call, names } = await mcpAgent(daemon, "2.x", "http", { workspace: scratch() });

  const all = await names();
  expect(all.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
  expect(new Set(all).size).toBe(all.length);
  const aliases = all.filter((name) => /^(a_b|x|toolward_wait_)/.test(name));
  expect((await Promise.all(aliases.map(async (alias) => textOf(await call(alias))))).sort()).toEqual(
    gated.toSorted(),
  );
  expect(textOf(await call("text", { input: "four" }))).toBe("4");

  let whole = "";
  for (let result = await call("big"); ; ) {
    const [, page = textOf(result), next] =
      /^(.*)\n\[This is .* with (\{.*\})\.]$/s.exec(textOf(result)) ?? [];
    expect(page.length).toBeLessThanOrEqual(50_000);
    whole += page;
    if (!next) break;
    result = await call("toolward_result", JSON.parse(next));
  }
  expect(whole).toBe("😀ab".repeat(40_000));
});

test("/mcp takes only a live session's token from this machine, and keeps sessions apart", async () => {
  const daemon = await startDaemon();
  const [mine, theirs] = await Promise.all(
    [1, 2].map(() => daemon.call("session.create", { workspace: scratch() })),
  );
  const { call, client } = await mcpClient(daemon, "2.x", mine);
  await call("fs_list");
  const post = async (token, headers = {}) => {
    const json = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
    const conversation = { "mcp-session-id": client.transport.sessionId, authorization: `Bearer ${token}` };
    return (
      await fetch(`http://127.0.0.1:${daemon.port}/mcp`, {
        method: "POST",
        body,
        headers: { ...json, ...conversation, ...headers },
      })
    ).status;
  };
  const statuses = [
    post(mine.token),
    post("wrong"),
    post(daemon.operatorToken),
    post(mine.token, { origin: "https://example.com" }),
    post(theirs.token),
  ];
  expect(await Promise.all(statuses)).toEqual([200, 401, 403, 403, 404]);

  const [{ id: job }] = (await daemon.call("job.list")).jobs;
  expect(
    textOf(await (await mcpClient(daemon, "2026", theirs)).call("toolward_result", { job, offset: 0 })),
  ).toMatch(/no job/);
  await daemon.call("session.revoke", { id: mine.id });
  expect(await post(mine.token)).toBe(401);
});

test("`toolward mcp` starts the daemon if need be, also when two clients start at once", async () => {
  const env = { ...process.env, TOOLWARD_HOME: join(scratch(), "home") };
  onTestFinished(() => runCli(["stop"], { env }));
  const cwd = scratch({ a: "one" });
  const [plain, coder] = await Promise.all(
    [[], ["--code-mode"]].map((args) => mcpClient({ env }, "2.x", { cwd, args })),
  );
  expect((await plain.call("fs_read", { path: "a" })).structuredContent.content).toBe("one");
  expect((await coder.names()).filter((name) => !name.startsWith("toolward_"))).toEqual([
    "code_run",
    "tools_search",
  ]);
});

test("the call after an apply goes into a new plan, and no refusal is recorded", async () => {
  const daemon = await startDaemon();
  const { call } = await mcpAgent(daemon, "2.x", "http", { profile: "full-auto", workspace: scratch() });
  await call("fs_write", { path: "a", content: "one" });
  expect(textOf(await call("toolward_apply"))).toMatch(/applied/);
  expect((await call("fs_read", { path: "a" })).structuredContent.content).toBe("one");
  expect(await daemon.events({ type: "job.denied" })).toEqual([]);
});
