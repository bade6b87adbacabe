// Long commands and background processes, as a model meets them over MCP.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpClient, readPages, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep, scratch } from "../../support/system.ts";

shareDaemons();

const pendingId = (result) => {
  const { state, id } = result.structuredContent?.toolward ?? {};
  return state === "pending" ? id : undefined;
};

/** With `--wait 0`, a call that takes any time is pending. */
async function start({ profile = "full-auto", kind = "2.x", tools = {} } = {}) {
  const daemon = await startDaemon({ tools });
  const session = await daemon.call("session.create", { profile, workspace: scratch({ "src/a": "old" }) });
  const via = { env: { TOOLWARD_TOKEN: session.token }, args: ["--wait", "0"] };
  const { call, client } = await mcpClient(daemon, kind, via);
  const [{ id: plan }] = (await daemon.call("plan.list")).plans;
  const ended = (id) => daemon.call("job.get", { id, wait_ms: 30_000 });
  async function approveAll() {
    for (const { id } of (await daemon.call("approval.list")).approvals)
      await daemon.call("approval.decide", { id, decision: "approve" });
  }
  /** Makes a call, approves what asks, and takes the result. */
  async function finish(...args) {
    const result = await call(...args);
    const id = pendingId(result);
    if (!id) return result;
    await approveAll();
    await ended(id);
    return call("toolward_wait", { id });
  }
  return {
    daemon,
    session,
    plan,
    client,
    call,
    finish,
    approveAll,
    startProcess: async (command, more) =>
      (await finish("shell_start", { command, ...more })).structuredContent.process,
    /** Leaves a job that has ended, and whose result the agent was not given. */
    async leaveUnread(...args) {
      await daemon.call("plan.pause", { id: plan });
      const id = pendingId(await call(...args));
      await daemon.call("plan.resume", { id: plan });
      await approveAll();
      expect(await ended(id)).toMatchObject({ state: "succeeded" });
    },
    /** All that a process has printed, once it has ended. */
    async wholeOutput(process) {
      await until(
        async () => !(await finish("shell_read", { process, wait_ms: 5000 })).structuredContent.running,
      );
      return (await finish("shell_read", { process, offset: 0 })).structuredContent.output;
    },
    started: () => daemon.events({ type: "process.started" }),
  };
}

test.for(["1.x", "2026"])(
  "a poll shows a command's output so far, and a cancel ends it (%s)",
  async (kind) => {
    const { call, finish } = await start({ kind });
    const { sleep, count } = markedSleep();
    const command = `echo draft > new; seq 5000; sleep 0.5; printf '\\e[31mlinking\\e[0m\\n' >&2; ${sleep}`;
    const id = pendingId(await call("shell_exec", { command }));
    const poll = await until(async () => {
      const result = await call("toolward_wait", { id });
      return textOf(result).includes("linking") && result;
    });
    expect(textOf(poll)).toMatch(/still running.*toolward_cancel.*\n4999\n5000\nlinking\n$/s);
    expect(textOf(poll).length).toBeLessThan(5000);
    expect(poll.structuredContent.toolward.text).toBe(textOf(poll));

    const cancelled = await call("toolward_cancel", { id });
    expect(cancelled.isError).toBeFalsy();
    expect(textOf(cancelled)).toMatch(/cancelled by the agent.*linking\n$/s);
    await until(() => count() === 0);
    expect(textOf(await finish("toolward_diff"))).toBe("Nothing is staged.");
    const again = pendingId(await call("shell_exec", { command }));
    expect([undefined, id]).not.toContain(again);
  },
);

test("a poll shows another tool's latest progress", async () => {
  const code = `export async function execute(_, ctx) {
    ctx.progress(3, 8, "pages");
    await new Promise((resolve) => setTimeout(resolve, 25000));
  }`;
  const { call } = await start({ tools: { crawl: { code } } });
  const id = pendingId(await call("crawl"));
  await until(async () => textOf(await call("toolward_wait", { id })).endsWith("\n3 of 8 pages"));
});

test("a cancel withdraws a call that waits for approval, and says what else it cannot do", async () => {
  const { daemon, plan, call, finish } = await start({ profile: "review" });
  const id = pendingId(await call("shell_exec", { command: "echo ran" }));
  const other = await mcpClient(daemon, "2.x", await daemon.call("session.create", { profile: "auto" }));
  expect((await other.call("toolward_cancel", { id })).isError).toBe(true);
  expect((await daemon.call("approval.list")).approvals).toHaveLength(1);
  expect(textOf(await call("toolward_cancel", { id }))).toContain("cancelled");
  expect((await daemon.call("approval.list")).approvals).toEqual([]);

  await finish("shell_exec", { command: "echo ran" });
  const [done] = (await daemon.call("job.list", { plan, state: "succeeded" })).jobs;
  expect(textOf(await call("toolward_cancel", { id: done.id }))).toMatch(/could not be cancelled.*ran/s);
  expect(textOf(await call("toolward_cancel", { id: "prc_1" }))).toContain("shell_stop");
  expect(textOf(await call("toolward_cancel", { id: "apr_1" }))).toContain("Only the user");
});

test("a process's output is plain text, and messages name the tools as they are listed", async () => {
  const { client, finish, startProcess, wholeOutput } = await start();
  const process = await startProcess(`read name; printf '\\e[1m"%s"\\e[0m\\n' $name`, { tty: true });
  expect(textOf(await finish("shell_write", { process, text: "ada\n" }))).toContain("Call shell_read");
  expect(await wholeOutput(process)).toBe('ada\n"ada"\n');
  expect(textOf(await finish("shell_read", { process, offset: 0 }))).toBe('ada\n"ada"\n[exit code 0]');
  expect(textOf(await finish("shell_stop", { process: "prc_none" }))).toContain("shell_list names");
  const { description } = (await client.listTools()).tools.find(({ name }) => name === "shell_start");
  expect(description).toContain("shell_read");
});

test("a long read shows its last lines first, and its pages hold the rest", async () => {
  const { daemon, finish, startProcess } = await start();
  const process = await startProcess("seq 10000");
  await until(async () => (await daemon.events({ type: "process.ended" })).length === 1);
  const pages = await readPages(async (...args) => textOf(await finish(...args)), "shell_read", { process });
  expect(pages[0]).toMatch(/^\[exit code 0].*\n10000\n/s);
  expect(pages.join("").match(/^\d+$/gm)).toHaveLength(10_000);
});

test("a resent start joins its process even after an edit, until that process is stopped", async () => {
  const { finish, leaveUnread, started } = await start();
  const START = ["shell_start", { command: "sleep 600" }];
  await leaveUnread(...START);
  await finish("fs_write", { path: "b", content: "new" });
  const { process } = (await finish(...START)).structuredContent;
  expect((await started()).map(({ context }) => context.process)).toEqual([process]);

  await leaveUnread(...START);
  await finish("shell_stop", { process: (await started())[1].context.process });
  await finish(...START);
  expect(await started()).toHaveLength(3);
});

test("a resent script that has started a process does not start another", async () => {
  const { finish, leaveUnread, started } = await start();
  const SCRIPT = ["code_run", { code: `return tools.call("shell.start", { command: "sleep 600" });` }];
  await leaveUnread(...SCRIPT);
  await finish("fs_write", { path: "b", content: "new" });
  expect(textOf(await finish(...SCRIPT))).toContain("was not run again");
  expect(await started()).toHaveLength(1);
});

test("identical writes and reads each run", async () => {
  const { finish, startProcess } = await start({ profile: "auto" });
  const process = await startProcess("n=0; while read line; do echo $((++n)); done");
  for (let round = 1; round <= 12; round++) {
    await finish("shell_write", { process, text: "y\n" });
    expect((await finish("shell_read", { process, wait_ms: 20_000 })).structuredContent.output).toBe(
      `${round}\n`,
    );
  }
});

test("two identical writes that wait for approval together each run", async () => {
  const { daemon, session, approveAll, startProcess, wholeOutput } = await start({ profile: "review" });
  const process = await startProcess("head -n 2");
  // Over HTTP a call waits for the person.
  const { call } = await mcpClient(daemon, "2.x", session);
  const writes = [];
  for (const count of [1, 2]) {
    writes.push(call("shell_write", { process, text: "y\n" }));
    await until(async () => (await daemon.call("approval.list")).approvals.length === count);
  }
  await approveAll();
  await Promise.all(writes);
  expect(await wholeOutput(process)).toBe("y\ny\n");
});

test("a resent write is not sent twice, unless the agent has read since", async () => {
  const { finish, leaveUnread, startProcess, wholeOutput } = await start();
  const process = await startProcess("cat");
  const write = (text) => ["shell_write", { process, text }];
  await leaveUnread(...write("once\n"));
  await finish("fs_write", { path: "b", content: "new" });
  expect(textOf(await finish(...write("once\n")))).toContain("was not run again");
  await leaveUnread(...write("twice\n"));
  await finish("shell_read", { process });
  await finish(...write("twice\n"));
  await finish("shell_write", { process, text: "", end_input: true });
  expect(await wholeOutput(process)).toBe("once\ntwice\ntwice\n");
});

test("a resent read gives the output that the earlier one took", async () => {
  const { finish, leaveUnread, startProcess } = await start();
  const READ = ["shell_read", { process: await startProcess("echo early; sleep 600"), wait_ms: 20_000 }];
  await leaveUnread(...READ);
  await finish("fs_write", { path: "b", content: "new" });
  expect((await finish(...READ)).structuredContent.output).toBe("early\n");
});

test.for(["full-auto", "supervised"])(
  "a rollback, an apply and a discard name the processes that they stop (%s)",
  async (profile) => {
    const { call, finish, approveAll, startProcess } = await start({ profile });
    async function expectStops(...args) {
      await finish("shell_stop", { process: await startProcess("sleep 500") });
      const process = await startProcess("sleep 600");
      let text = textOf(await call(...args));
      const [id] = /apr_\w+/.exec(text) ?? [];
      await approveAll();
      if (id) text = textOf(await call("toolward_wait", { id }));
      expect(text.split("\n").slice(1)).toEqual([
        expect.stringContaining("were stopped"),
        `${process}: "sleep 600"`,
      ]);
    }
    await finish("fs_write", { path: "b", content: "new" });
    await expectStops("toolward_rollback", {
      checkpoint: /chk_\w+/.exec(textOf(await call("toolward_rollback")))[0],
    });
    await finish("fs_write", { path: "b", content: "new" });
    await expectStops("toolward_apply");
    await expectStops("toolward_discard");
  },
);

test("a command's hint is on the first page of a long result", async () => {
  const { finish } = await start();
  const command = `seq 100000; node -e 'fs.renameSync("src", "lib")'`;
  const { structuredContent } = await finish("shell_exec", { command });
  expect(structuredContent.toolward).toMatchObject({
    state: "paged",
    text: expect.stringMatching(/^\[A folder/m),
  });
});
