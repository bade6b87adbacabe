import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { tool } from "../../support/tools.ts";
import { startInWorkspace } from "../../support/workspace.ts";

const TOOLS = {
  paid: tool({ cost: 1 }),
  asks: tool({ requires_approval: true }),
  risky: tool({ unsafe: true }),
  mail: tool({ effect: "external" }),
};
const childrenOf = async (daemon, { id }) => (await daemon.call("job.list", { parent: id })).jobs.reverse();
const caller = (manifest) => ({
  code: "export const execute = ({ name, input }, ctx) => ctx.tools.call(name, input);",
  ...manifest,
});

test("a script is TypeScript, in a fresh isolate whose only power is tools.call", async () => {
  const { agent } = await startInWorkspace({ a: "one" });
  const run = (code) => agent.submit("code.run", { code });
  const copy = `interface File { content: string }
    const { content } = await tools.call("fs.read", { path: "a" }) as File;
    await Promise.all(["b", "c"].map((path: string) => tools.call("fs.write", { path, content })));
    console.log("copied", { content });
    return globalThis.left = content;`;
  expect((await run(copy)).output).toEqual({ result: "one", logs: ['copied {"content":"one"}'] });
  expect(await agent.changes()).toEqual(["added b", "added c"]);
  expect((await run("const a = { n: 1n }; console.log(a)")).output.logs).toEqual(["[not JSON]"]);
  const powers =
    "return [Object.keys(tools), typeof left, typeof ctx, typeof process, typeof require, typeof fetch];";
  expect((await run(powers)).output.result).toEqual([["call"], ...Array(5).fill("undefined")]);
  expect((await run("const a: number = 1;\nthrow new Error('boom');")).error.message).toBe(
    "boom (line 2 of the script)",
  );
  expect((await run("1;\n\nconst = 2")).error.message).toMatch(/cannot be compiled.*line 3/);
});

test("each inner call passes the gate, also under Promise.all", async () => {
  const daemon = await startDaemon({ tools: TOOLS, config: { max_running_jobs_per_session: 1 } });
  const agent = await daemon.agent({ max_cost: 3 });
  const code = `const names = ["risky", ...Array(10).fill("paid")];
    return Promise.all(names.map((name, n) => tools.call(name, { n }).then(() => "ran", (error) => error.code)));`;
  const job = await agent.submit("code.run", { code });
  expect(job.output.result).toEqual([
    "unsafe_tool",
    ...Array(3).fill("ran"),
    ...Array(7).fill("budget_exceeded"),
  ]);
  const children = await childrenOf(daemon, job);
  expect(children).toHaveLength(11);
  await expectRefused(daemon, children[0], "unsafe_tool");
  expect(await agent.call("session.get")).toMatchObject({ spent: 3, held: 0 });

  const limited = await daemon.agent({ profile: { guards: { max_tool_calls_per_step: 2 } } });
  const twice = 'await tools.call("paid"); await tools.call("paid");';
  expect((await limited.submit("code.run", { code: twice }, { step: "one" })).error.message).toMatch(
    /max_tool_calls_per_step.*succeeded.*denied/,
  );
});

test("waiting for approval does not use up the caller's time, and its end withdraws the question", async () => {
  const daemon = await startDaemon({
    tools: { ...TOOLS, brief: caller({ grants: { tools: ["asks"] }, limits: { timeout_ms: 1500 } }) },
  });
  const agent = await daemon.agent();
  const asked = () => until(async () => (await daemon.call("approval.list")).approvals[0]);
  const job = await agent.submit("brief", { name: "asks", input: { n: 1 } }, { wait_ms: 0 });
  const { id } = await asked();
  await sleep(2000);
  await daemon.call("approval.decide", { id, decision: "approve" });
  expect(await agent.ended(job)).toMatchObject({ state: "succeeded", output: { n: 1 } });

  const script = await agent.submit("code.run", { code: 'await tools.call("asks")' }, { wait_ms: 0 });
  await asked();
  await agent.call("job.cancel", { id: script.id });
  expect(await childrenOf(daemon, script)).toMatchObject([{ state: "cancelled", attempts: 0 }]);
  expect((await daemon.call("approval.list")).approvals).toEqual([]);
});

test("after a crash, the script's result lists which inner calls finished", async () => {
  const daemon = await startDaemon({ tools: TOOLS });
  const agent = await daemon.agent();
  const code =
    'await tools.call("paid"); await Promise.all([tools.call("mail", { sleep_ms: 25_000 }), tools.call("asks")]);';
  const job = await agent.submit("code.run", { code }, { wait_ms: 0 });
  await until(async () => (await childrenOf(daemon, job)).length === 3);
  await daemon.crashAndRestart();
  const { state, error } = await agent.ended(job);
  expect(state).toBe("unknown");
  expect(error.message).toMatch(
    /paid \(job_\w+\) succeeded, mail \(job_\w+\) unknown, asks \(job_\w+\) cancelled/,
  );
});

test("ctx.tools reaches only what is granted, and nothing that would repeat an effect or wait for ever", async () => {
  const all = { tools: ["*"] };
  const tools = {
    ...TOOLS,
    narrow: caller({ grants: { tools: ["pa*"] } }),
    again: caller({ grants: all, idempotent: true }),
    writer: caller({ grants: all, effect: "write" }),
  };
  const { daemon, agent } = await startInWorkspace({}, { tools });
  for (const [name, callee, cause] of [
    ["narrow", "mail", /not granted/],
    ["again", "mail", /idempotent/],
    ["writer", "fs.write", /both write/],
  ]) {
    const job = await agent.submit(name, { name: callee });
    expect(job.error.message).toMatch(cause);
    expect(await childrenOf(daemon, job)).toEqual([]);
  }
  const RECURSE = `return tools.call("code.run", { code: "const S = " + JSON.stringify(S) + ";" + S });`;
  expect(
    (await agent.submit("code.run", { code: `const S = ${JSON.stringify(RECURSE)}; ${RECURSE}` })).error
      .message,
  ).toMatch(/nested 4 deep/);
});

test("tools.search finds what the plan may call, with TypeScript signatures", async () => {
  const input = {
    type: "object",
    required: ["to"],
    properties: {
      to: { $ref: "#/$defs/people" },
      "x-mode": { enum: ["now", "later"], description: "When." },
    },
    $defs: { people: { type: "array", items: { type: ["string", "null"] } } },
  };
  const send = tool({ description: "Sends an invoice by mail.", input, output: { type: "integer" } });
  const daemon = await startDaemon({
    tools: { "billing.sendInvoice": send, "invoice.wipe": tool({ unsafe: true }) },
  });
  const agent = await daemon.agent();
  const { output } = await agent.submit("tools.search", { query: "invoices" });
  expect(output.tools.map(({ signature }) => signature)).toEqual([
    'tools.call(name: "billing.sendInvoice", input: { to: Array<string | null>; /** When. */ "x-mode"?: "now" | "later" }): Promise<number>',
  ]);
  expect((await agent.submit("tools.search", { limit: 2 })).output).toMatchObject({
    next_offset: 2,
    tools: { length: 2 },
  });
});
