// The commands that talk to a running daemon.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { BUILT_IN_TOOLS, tool } from "../../support/tools.ts";

const rowsOf = ({ stdout }) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => line.split(/ {2,}/));

test("--max-cost takes dollars as people type them, and refuses what is ambiguous", async () => {
  const daemon = await startDaemon();
  const create = (amount) => daemon.cli(["session", "create", "--max-cost", amount, "--json"]);
  for (const [text, max_cost] of Object.entries({ 5: 5, "0.50": 0.5, $5: 5, 0: 0 })) {
    const { json } = await create(text);
    expect(await (await daemon.connect(json.token)).call("session.get")).toMatchObject({ max_cost });
  }
  for (const text of ["5,00", "-1", "five", ""]) {
    const stderr = expect.stringContaining(`'--max-cost <usd>' argument '${text}'`);
    expect(await create(text)).toMatchObject({ code: 2, stdout: "", stderr });
  }
  expect((await daemon.call("session.list")).sessions).toHaveLength(4);
});

test("a query prints a table for people, and with --json the method's result alone", async () => {
  const daemon = await startDaemon({ tools: { echo: tool({ cost: 0.25, description: "Echoes.\n" }) } });
  const { session, plan, submit } = await daemon.agent({ name: "ada", max_cost: 5 });
  const job = await submit("echo", { word: "hello" });
  for (const [args, method, params, shows] of [
    ["session list", "session.list", {}, [session.id, "ada", "active", "$0.25", "$5.00"]],
    [`session show ${session.id}`, "session.get", { id: session.id }, ["max cost", "$5.00"]],
    ["plan list", "plan.list", {}, [plan.id, session.id, "open", "auto", "$0.25"]],
    [`plan show ${plan.id}`, "plan.get", { id: plan.id }, ["profile", "auto (source: plan)"]],
    ["job list", "job.list", {}, [job.id, plan.id, "echo", "succeeded", "$0.25"]],
    [`job show ${job.id}`, "job.get", { id: job.id }, ["", '"word": "hello"']],
    ["tool list", "tool.list", {}, ["echo", "read", "isolate", "$0.25", "Echoes."]],
    ["approvals", "approval.list", {}, ["Nothing is waiting."]],
    ["events", "events.list", {}, [expect.stringContaining(job.id), "echo", "$0.25"]],
  ]) {
    const [plain, { json }] = await Promise.all(
      [[], ["--json"]].map((it) => daemon.cli([...args.split(" "), ...it])),
    );
    expect(rowsOf(plain), args).toContainEqual(expect.arrayContaining(shows));
    expect(json, args).toEqual(await daemon.call(method, params));
  }
  expect(rowsOf(await daemon.cli(["status"]))).toContainEqual(["jobs", "1 succeeded"]);
  expect((await daemon.cli(["status", "--json"])).json).toMatchObject({
    pid: daemon.pid,
    spend: { total: 0.25 },
  });
  expect(rowsOf(await daemon.cli(["tool", "show", "echo"]))).toContainEqual(["cost", "$0.25"]);
  expect((await daemon.cli(["events", "--after", "0", "--limit", "2"])).stdout).toMatch(/--after 2\n$/);
});

test("run prints the output, works in the current folder, and its exit code tells how the job ended", async () => {
  const daemon = await startDaemon({ tools: { echo: tool({ cost: 1 }) } });
  const cwd = scratch({ "a.txt": "hello", "input.json": '\ufeff{"n": 1}' });
  const run = (args, stdin) => daemon.cli(["run", ...args.split(" ")], { cwd, stdin });
  expect(await run('fs.read --input {"path":"a.txt"}')).toMatchObject({
    code: 0,
    json: { content: "hello" },
  });
  expect((await run("echo --input @input.json")).json).toEqual({ n: 1 });
  expect((await run("echo --input - --json", '{"n": 2}')).json).toMatchObject({
    state: "succeeded",
    output: { n: 2 },
  });
  for (const [args, code, says] of [
    ['run echo --input {"fail":1}', 1, "told to fail"],
    ["job show job_none", 1, 'no job "job_none"'],
    ["tool show ecko", 1, 'Did you mean "echo"?'],
    ["run echo --input {", 2, "cannot be read as JSON"],
    ["job list --state done", 2, '"done"'],
    ["aprove", 2, "Did you mean approve?"],
    ["run echo --max-cost 0.5", 4, "budget_exceeded"],
    ["run echo --profile manual --no-wait", 5, "toolward approve apr_"],
  ]) {
    const result = await daemon.cli(args.split(" "), { cwd });
    expect(result, args).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(says) });
  }
});

test("approve, deny and job cancel settle waiting calls", async () => {
  const daemon = await startDaemon({ tools: { ask: tool({ requires_approval: true }) } });
  const running = daemon.cli(["run", "ask", "--input", '{"n": 1}']);
  const { id } = await until(async () => (await daemon.call("approval.list")).approvals[0]);
  expect((await daemon.cli(["approvals"])).stdout).toMatch(new RegExp(`^${id}  ask.*why: .*"n": 1`, "s"));
  expect(rowsOf(await daemon.cli(["approve", id]))).toEqual([[id, "ask", "approved"]]);
  expect(await running).toMatchObject({ code: 0, json: { n: 1 } });
  expect((await daemon.cli(["deny", id])).code).toBe(1);

  const agent = await daemon.agent();
  const [denied, cancelled, ...rest] = await Promise.all([1, 2, 3, 4].map((n) => agent.submit("ask", { n })));
  expect((await daemon.cli(["approve"])).code).toBe(2);
  await daemon.cli(["deny", denied.approval, "--reason", "not today"]);
  expect((await agent.ended(denied)).error.message).toContain("not today");
  expect((await daemon.cli(["job", "cancel", cancelled.id, "--json"])).json.state).toBe("cancelled");
  expect((await daemon.cli(["approve", "--all", "--json"])).json.approvals).toHaveLength(2);
  for (const job of rest) expect((await agent.ended(job)).state).toBe("succeeded");
});

test("tool new writes a tool that passes tool check and runs", async () => {
  const daemon = await startDaemon();
  const cli = (...args) => daemon.cli(["tool", ...args], { cwd: daemon.toolsDir });
  expect((await cli("check")).stderr).toContain("holds no tool");
  expect((await cli("new", "text.count")).code).toBe(0);
  expect(await cli("check")).toMatchObject({ code: 0, stdout: "ok  text.count\n" });
  expect(await cli("new", "text.count")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exists"),
  });
  expect(await cli("new", "a/b")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^name: .*"a\/b"/),
  });
  expect(existsSync(join(daemon.toolsDir, "a"))).toBe(false);
  await until(async () => (await daemon.call("status")).tools.loaded === BUILT_IN_TOOLS + 1);
  expect((await daemon.cli(["run", "text.count", "--input", '{"text": "a b"}'])).json).toEqual({ words: 2 });
});
