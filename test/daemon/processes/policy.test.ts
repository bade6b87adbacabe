// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
// What a profile or a plan says of shell.exec also holds for shell.start, and for what shell.write types.
import { expect, test } from "vitest";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const denied = { state: "denied", error: { code: "tool_denied" } };
const startWith = (guards) => startInWorkspace({}, { profile: { extends: "auto", guards } });

test("a denylist that names shell.exec refuses shell.start", async () => {
  const { daemon, agent } = await startWith({ tool_denylist: ["shell.exec"] });
  expect(await agent.submit("shell.start", { command: "touch a" })).toMatchObject(denied);
  expect(await daemon.events({ type: "process.started" })).toEqual([]);
});

test("a rule for shell.exec judges a process's command, and what is typed into it", async () => {
  const when = "tool == 'shell.exec' && input.command.contains('touch')";
  const { agent } = await startWith({ rules: [{ tool: "shell.exec", when, then: "deny" }] });
  expect(await agent.submit("shell.start", { command: "touch a" })).toMatchObject(denied);
  const process = await start(agent, "bash");
  expect(await agent.submit("shell.write", { process, text: "touch b\n" })).toMatchObject(denied);
  await agent.run("shell.write", { process, text: "echo allowed\n" });
  await outputUntil(agent, process, "allowed");
  expect(await agent.changes()).toEqual([]);
});

test("a plan that confirms shell.exec also confirms shell.start", async () => {
  const { daemon, workspace } = await startInWorkspace({});
  const guardrails = { required_confirmations: ["shell.exec"] };
  const agent = await agentIn(daemon, workspace, { guardrails });
  const job = await agent.submit("shell.start", { command: "touch a" }, { wait_ms: 0 });
  expect(job.state).toBe("awaiting_approval");
  expect(await daemon.events({ type: "process.started" })).toEqual([]);
});
