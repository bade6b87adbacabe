// The official clients drive the reference servers, through the gate.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, referenceServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { sh } from "../../support/workspace.ts";

const config = {
  mcp_servers: {
    files: { ...referenceServer("filesystem", "."), trust_annotations: true },
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own placeholder
    memory: { ...referenceServer("memory"), env: { MEMORY_FILE_PATH: "${workspace}/memory.jsonl" } },
    all: { ...referenceServer("everything", "stdio"), workspace: "none" },
  },
};

test.each([
  ["1.x", "stdio"],
  ["2.x", "stdio"],
  ["2026", "stdio"],
  ["1.x", "http"],
  ["2.x", "http"],
  ["2026", "http"],
])("the %s client over %s", { timeout: 120_000 }, async (kind, transport) => {
  const workspace = scratch({ "a.txt": "one\n" });
  const daemon = await startDaemon({ config, tools: { risky: tool({ unsafe: true }), slow: tool() } });
  const { client, call, names, seen } = await mcpAgent(daemon, kind, transport, { profile: "ci", workspace });
  const { tools } = await client.listTools();
  expect(tools.find(({ name }) => name === "fs_read")).toMatchObject({
    inputSchema: { required: ["path"] },
    annotations: { readOnlyHint: true },
  });
  expect(await names()).toEqual(
    expect.arrayContaining(["files_write_file", "memory_read_graph", "all_get-sum", "toolward_apply"]),
  );
  expect(await names()).not.toContain("risky");
  expect(await call("risky")).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("unsafe_tool") }],
  });
  expect(textOf(await call("fs_raed"))).toContain('Did you mean "fs_read"');

  // A write by the file server is staged, and rolls back.
  await call("files_write_file", { path: `${workspace}/a.txt`, content: "two\n" });
  expect((await call("fs_read", { path: "a.txt" })).structuredContent.content).toBe("two\n");
  const [{ id: plan }] = (await daemon.call("plan.list")).plans;
  expect((await daemon.cli(["plan", "diff", plan])).stdout).toContain("-one\n+two");
  const [checkpoint] = /chk_\w+/.exec(textOf(await call("toolward_rollback")));
  await call("toolward_rollback", { checkpoint });
  expect(textOf(await call("files_read_text_file", { path: "a.txt" }))).toBe("one\n");
  expect((await call("files_read_text_file", { path: "missing" })).isError).toBe(true);

  await call("memory_create_entities", { entities: [{ name: "Ada", entityType: "cat", observations: [] }] });
  expect((await call("memory_read_graph")).structuredContent.entities).toMatchObject([{ name: "Ada" }]);
  expect(sh(workspace, "ls")).toBe("a.txt\n");
  expect(textOf(await call("toolward_apply"))).toMatch(/applied/);
  expect(sh(workspace, "cat a.txt memory.jsonl")).toMatch(/^one\n.*Ada/);

  // The agent goes on in a new plan, and results pass whole.
  expect(await call("all_echo", { message: "hi" })).toMatchObject({
    content: [{ type: "text", text: "Echo: hi" }],
  });
  expect((await call("toolward_status")).structuredContent.plan.id).not.toBe(plan);
  expect((await call("all_get-tiny-image")).content).toContainEqual({
    type: "image",
    mimeType: "image/png",
    data: expect.stringMatching(/^iVBOR/),
  });
  expect((await call("all_get-resource-reference")).content.map(({ type }) => type)).toContain("resource");
  expect(
    (await call("all_get-structured-content", { location: "Chicago" })).structuredContent,
  ).toHaveProperty("temperature");
  const progress = [];
  await call(
    "all_trigger-long-running-operation",
    { duration: 1.5, steps: 3 },
    { onprogress: (report) => progress.push(report.progress) },
  );
  expect(progress.slice(0, 2)).toEqual([1, 2]);

  const stop = new AbortController();
  const slow = call("slow", { sleep_ms: 50_000 }, { signal: stop.signal }).catch(() => {});
  const [running] = await until(
    async () =>
      (await daemon.call("job.list", { state: "running" })).jobs.length &&
      (await daemon.call("job.list", { state: "running" })).jobs,
  );
  stop.abort();
  await slow;
  expect(await daemon.call("job.get", { id: running.id, wait_ms: 20_000 })).toMatchObject({
    state: "cancelled",
  });

  const changesBefore = seen.listChanges;
  daemon.writeTool("late", tool());
  await until(() => seen.listChanges > changesBefore);
  expect(await names()).toContain("late");
});
