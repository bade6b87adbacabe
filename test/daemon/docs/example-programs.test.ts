// The examples in docs/, against a real daemon, each with its SDK's own test model.
import { readdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { MockLanguageModelV4 } from "ai/test";
import { expect, onTestFinished, test, vi } from "vitest";
import { runAgent as runOpenAi } from "../../../docs/examples/openai-agents.ts";
import { runAgent as runVercel } from "../../../docs/examples/vercel-ai.ts";
import { startDaemon } from "../../support/daemon.ts";
import { LAUNCHER, scratch } from "../../support/system.ts";

const CALLS = [
  ["fs_read", { path: "a.txt" }],
  ["fs_write", { path: "b.txt", content: "written\n" }],
  ["fs_read", { path: "../outside.txt" }],
];

async function vercel(workspace) {
  const step = (part, unified) => ({
    content: [part],
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const calls = CALLS.map(([toolName, input], n) =>
    step({ type: "tool-call", toolCallId: `${n}`, toolName, input: JSON.stringify(input) }, "tool-calls"),
  );
  const model = new MockLanguageModelV4({
    doGenerate: [...calls, step({ type: "text", text: "Done." }, "stop")],
  });
  return { answer: await runVercel(model, "Go.", workspace), seen: model.doGenerateCalls.at(-1).prompt };
}

async function openAi(workspace) {
  const calls = CALLS.map(([name, input], n) => [functionCall(name, input, { callId: `${n}` })]);
  const model = new ScriptedModel([...calls, [assistantMessage("Done.")]]);
  return { answer: await runOpenAi(model, "Go.", workspace), seen: model.calls.at(-1).request.input };
}

test.each([
  ["Vercel AI SDK", vercel],
  ["OpenAI Agents SDK", openAi],
])("the %s's agent reads, stages a write and is told of a refusal", async (_, play) => {
  const daemon = await startDaemon();
  const bin = scratch();
  symlinkSync(LAUNCHER, join(bin, "toolward"));
  vi.stubEnv("PATH", `${bin}${delimiter}${process.env.PATH}`);
  vi.stubEnv("TOOLWARD_HOME", daemon.home);
  const fetch = vi.fn(() => Promise.reject(new Error("an example may send nothing")));
  vi.stubGlobal("fetch", fetch);
  onTestFinished(() => void vi.unstubAllEnvs().unstubAllGlobals());
  const workspace = join(scratch({ "work/a.txt": "from the file\n", "outside.txt": "private\n" }), "work");

  const { answer, seen } = await play(workspace);
  expect(answer).toBe("Done.");
  expect(JSON.stringify(seen)).toMatch(/from the file.*outside the workspace/);
  expect(JSON.stringify(seen)).not.toContain("private");
  expect(fetch).not.toHaveBeenCalled();

  const [plan] = (await daemon.call("plan.list")).plans;
  expect((await daemon.cli(["plan", "diff", plan.id])).stdout).toContain("+written");
  expect(readdirSync(workspace)).toEqual(["a.txt"]);
});
