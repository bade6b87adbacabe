// When the same call comes again before its result was given: does it join the earlier job, or run again?
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();

const CAT = ["shell_exec", { command: "cat a" }];
const READ = ["fs_read", { path: "a" }];
const EDIT = ["fs_write", { path: "a", content: "new" }];
const NOT_RUN_AGAIN = /was not run again.*send it once more/;

/** With `--wait 0`, a call that is parked or queued is pending at once. */
async function start(profile = "auto", tools = {}) {
  const daemon = await startDaemon({ tools });
  const session = await daemon.call("session.create", {
    profile: typeof profile === "string" ? profile : await daemon.profile(profile),
    workspace: scratch({ a: "old" }),
  });
  const connect = () =>
    mcpClient(daemon, "2.x", { env: { TOOLWARD_TOKEN: session.token }, args: ["--wait", "0"] });
  let connection = await connect();
  async function reconnect() {
    await connection.client.close();
    connection = await connect();
  }
  const [{ id: plan }] = (await daemon.call("plan.list")).plans;
  const call = (...args) => connection.call(...args);
  const ended = (id) => daemon.call("job.get", { id, wait_ms: 30_000 });
  const approvals = async () => (await daemon.call("approval.list")).approvals;
  async function approveAll() {
    for (const { id, job } of await approvals()) {
      await daemon.call("approval.decide", { id, decision: "approve" });
      if (job) await ended(job);
    }
  }
  async function pending(args) {
    const { state, id } = (await call(...args)).structuredContent.toolward;
    expect(state).toBe("pending");
    return id;
  }
  return {
    daemon,
    plan,
    call,
    reconnect,
    ended,
    approvals,
    approveAll,
    pending,
    jobsOf: async (name) =>
      (await daemon.call("job.list", { session: session.id })).jobs.filter(({ tool }) => tool === name),
    /** Leaves a job that has ended, and whose result the agent was not given. */
    async leaveUnread(args) {
      await daemon.call("plan.pause", { id: plan });
      const id = await pending(args);
      await daemon.call("plan.resume", { id: plan });
      await approveAll();
      expect(await ended(id)).toMatchObject({ state: "succeeded" });
    },
    /** Makes a call, approves what asks, and takes the result. */
    async finish(args) {
      const result = await call(...args);
      const { state, id } = result.structuredContent?.toolward ?? {};
      if (state !== "pending") return result;
      await approveAll();
      await ended(id);
      return call("toolward_wait", { id });
    },
  };
}

test("a read runs again after a merge", async () => {
  const { daemon, plan, call, finish, leaveUnread } = await start();
  await finish(EDIT);
  await leaveUnread(READ);
  writeFileSync(join((await daemon.call("plan.get", { id: plan })).workspace, "a"), "the user's");
  await call("toolward_merge");
  expect(textOf(await finish(READ))).toContain("the user's");
});

test.each([
  ["command", "auto", CAT],
  ["read", "auto", READ],
  ["command that was approved", "supervised", CAT],
  [
    "script that ran a command",
    "auto",
    ["code_run", { code: 'return await tools.call("shell.exec", { command: "cat a" });' }],
  ],
])("a pending %s runs again after an edit", async (_, profile, args) => {
  const { leaveUnread, finish } = await start(profile);
  await leaveUnread(args);
  await finish(EDIT);
  expect(textOf(await finish(args))).toMatch(/[\n\t"]new([\n"]|$)/);
});

test("a pending command runs again after a command, a rollback and an apply, but not after a read", async () => {
  const { daemon, plan, leaveUnread, finish, jobsOf } = await start();
  await leaveUnread(CAT);
  await finish(READ);
  expect((await finish(CAT)).structuredContent).toEqual({ exit_code: 0, stdout: "old", stderr: "" });
  expect(await jobsOf("shell.exec")).toHaveLength(1);

  await leaveUnread(CAT);
  await finish(["shell_exec", { command: "printf new > a" }]);
  expect((await finish(CAT)).structuredContent.stdout).toBe("new");

  await leaveUnread(READ);
  const [{ id: checkpoint }] = (await daemon.call("plan.checkpoints", { id: plan })).checkpoints;
  await daemon.call("plan.rollback", { id: plan, checkpoint });
  expect((await finish(READ)).structuredContent.content).toBe("old");

  await finish(["fs_write", { path: "b", content: "b" }]);
  await leaveUnread(CAT);
  await daemon.call("plan.apply", { id: plan });
  await finish(EDIT);
  expect((await finish(CAT)).structuredContent.stdout).toBe("new");
});

test("a pending command runs again only after a real change, and then says that it ran before", async () => {
  const { daemon, plan, leaveUnread, finish } = await start();
  const count = ["shell_exec", { command: "echo run >> count; cat count" }];
  await finish(EDIT);
  await leaveUnread(count);
  for (const command of ["ls", "printf new > a"]) await finish(["shell_exec", { command }]);
  await finish(EDIT);
  expect((await finish(count)).structuredContent).toEqual({ exit_code: 0, stdout: "run\n", stderr: "" });

  await leaveUnread(count);
  const [{ id: earlier }] = (await daemon.call("job.list", { limit: 1 })).jobs;
  await finish(["shell_exec", { command: "rm a" }]);
  expect((await finish(count)).structuredContent).toMatchObject({
    stdout: "run\n".repeat(3),
    toolward: { note: expect.stringMatching(`${earlier}.*has also run`) },
  });

  await leaveUnread(count);
  await daemon.call("plan.apply", { id: plan });
  expect((await finish(count)).structuredContent.stdout).toBe("run\n".repeat(4));
});

test("a command that is still running is run once more after an edit, also across a reconnect", async () => {
  const { daemon, pending, reconnect, ended } = await start();
  const slow = ["shell_exec", { command: "grep new a || sleep 600" }];
  const first = await pending(slow);
  await until(async () => (await daemon.call("job.get", { id: first })).state === "running");
  const edit = await pending(EDIT);
  await reconnect();
  const second = await pending(slow);
  expect(second).not.toBe(first);

  expect(await pending(["toolward_wait", { id: first }])).toBe(first);
  expect(await pending(slow)).toBe(second);
  await reconnect();
  expect([await pending(slow), await pending(EDIT)]).toEqual([second, edit]);
  await daemon.call("job.cancel", { id: first });
  expect((await ended(second)).output.stdout).toBe("new\n");
});

test("pending commands and edits that are sent again in turn each run once", async () => {
  const { daemon, plan, pending } = await start();
  await daemon.call("plan.pause", { id: plan });
  const calls = [EDIT, ["fs_write", { path: "b", content: "b" }], CAT, ["shell_exec", { command: "ls" }]];
  const ids = [];
  for (const args of [...calls, ...calls]) ids.push(await pending(args));
  expect(ids.slice(4)).toEqual(ids.slice(0, 4));
});

test("a call that is parked, or was denied, does not ask twice because of an edit", async () => {
  // biome-ignore lint/suspicious/noThenProperty: a rule's own field
  const profile = { guards: { rules: [{ tool: "shell.exec", then: "ask" }] } };
  const { daemon, call, pending, approvals, ended } = await start(profile);
  const edit = async (content) => {
    await call("fs_write", { path: "a", content });
    await ended((await daemon.call("job.list", { limit: 1 })).jobs[0].id);
  };
  const id = await pending(CAT);
  await edit("new");
  expect(await pending(CAT)).toBe(id);
  await daemon.call("approval.decide", { id: (await approvals())[0].id, decision: "approve" });
  await ended(id);
  expect((await call(...CAT)).structuredContent).toEqual({ exit_code: 0, stdout: "new", stderr: "" });

  await pending(CAT);
  await daemon.call("approval.decide", { id: (await approvals())[0].id, decision: "deny" });
  await edit("newer");
  expect(textOf(await call(...CAT))).toContain("approval_denied");
  expect(await approvals()).toEqual([]);
});

test("calls that were approved together do not ask again, and an overtaken result says that it is old", async () => {
  const { call, pending, approveAll, approvals } = await start("review");
  await pending(CAT);
  await pending(EDIT);
  await approveAll();
  const result = await call(...CAT);
  expect(result.structuredContent).toMatchObject({
    stdout: "old",
    toolward: { note: expect.stringMatching(NOT_RUN_AGAIN) },
  });
  expect(textOf(result)).toMatch(NOT_RUN_AGAIN);
  expect(await approvals()).toEqual([]);
  await pending(CAT);
  expect(await approvals()).toHaveLength(1);
});

test.each([
  ["an external call", ["mail", { to: "a" }]],
  ["an external call that reads files", ["upload", { to: "a" }]],
  [
    "a script that made an external call",
    ["code_run", { code: 'return await tools.call("mail", { to: "a" });' }],
  ],
])("%s is not repeated after an edit or an apply", async (_, args) => {
  const tools = {
    mail: tool({ effect: "external" }),
    upload: tool({ effect: "external", grants: { workspace: "read" } }),
  };
  const { daemon, plan, call, leaveUnread, finish, jobsOf } = await start("auto", tools);
  const sent = async () => [...(await jobsOf("mail")), ...(await jobsOf("upload"))].length;
  await leaveUnread(args);
  await finish(EDIT);
  expect(textOf(await call(...args))).toContain('"to":"a"');
  expect(await sent()).toBe(1);

  await leaveUnread(args);
  await daemon.call("plan.apply", { id: plan });
  expect(textOf(await call(...args))).toContain('"to":"a"');
  expect(await sent()).toBe(2);
});
