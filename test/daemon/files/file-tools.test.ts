import { expect, test } from "vitest";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

test("fs.edit replaces one exact passage, and keeps line ends, the byte-order mark and the mode", async () => {
  const files = {
    dos: "\ufeffa\r\nb\r\nc",
    twice: "x\nx\n",
    overlap: "aaa",
    latin: Buffer.from([0xe9, 0x61]),
  };
  const { agent, workspace } = await startInWorkspace(files);
  sh(workspace, "chmod 755 dos");
  await agent.run("fs.edit", { path: "dos", old: "\nb\nc", new: "\n$& (1)\n2" });
  expect(await agent.read("dos")).toBe("\ufeffa\r\n$& (1)\r\n2");
  expect(await agent.shell("stat -c %a dos")).toBe("755\n");

  const refusal = async (path, old) => (await agent.submit("fs.edit", { path, old, new: "y" })).error.message;
  expect(await refusal("twice", "x")).toMatch(/2 times \(lines 1, 2\)/);
  expect(await refusal("overlap", "aa")).toMatch(/2 times/);
  expect(await refusal("twice", ".")).toMatch(/is not in twice/);
  expect(await refusal("latin", "a")).toMatch(/not UTF-8/);
  expect(await agent.run("fs.edit", { path: "twice", old: "x", new: "y", all: true })).toMatchObject({
    replaced: 2,
  });
  expect(await agent.changes()).toEqual(["modified dos", "modified twice"]);
});

test("write, move and delete say what is wrong, and change nothing then", async () => {
  const { agent } = await startInWorkspace({ a: "1", b: "2", "dir/c": "3" });
  for (const [tool, input, cause] of [
    ["fs.write", { path: "dir", content: "" }, /is a folder/],
    ["fs.write", { path: "a/under", content: "" }, /not a folder/],
    ["fs.write", { path: `new/${"n".repeat(300)}`, content: "" }, /too long/],
    ["fs.delete", { path: "dir" }, /not empty/],
    ["fs.delete", { path: ".", recursive: true }, /workspace itself/],
    ["fs.delete", { path: "missing" }, /does not exist/],
    ["fs.move", { from: "a", to: "b" }, /set overwrite/],
    ["fs.move", { from: "dir", to: "dir/inner" }, /into itself/],
  ]) {
    expect((await agent.submit(tool, input)).error?.message).toMatch(cause);
  }
  expect(await agent.changes()).toEqual([]);

  await agent.run("fs.move", { from: "dir", to: "far/away" });
  await agent.run("fs.write", { path: "bin", content: "AP8=", encoding: "base64" });
  await agent.write("a", "1");
  await agent.shell("mkdir empty");
  expect(await agent.changes()).toEqual(["added bin", "deleted dir/c", "added empty/", "added far/away/c"]);
  const part = await agent.call("plan.diff", { id: agent.id, path: "./far/" });
  expect(part).toMatchObject({
    files: [{ path: "far/away/c" }],
    patch: expect.not.stringContaining("dir/c"),
  });
  expect(await agent.shell("od -An -tx1 bin")).toBe(" 00 ff\n");
});

test("no write leaves the workspace, also through a link that the plan made", async () => {
  const outside = scratch({ victim: "safe" });
  const before = describeTree(outside);
  const { agent } = await startInWorkspace({ a: "1" });
  await agent.shell(`ln -s ${outside} out; ln -s ${outside}/victim file`);
  for (const [tool, input] of [
    ...["out/victim", "out/new", "file", "../x", `${outside}/victim`].map((path) => [
      "fs.write",
      { path, content: "x" },
    ]),
    ["fs.delete", { path: "out/victim" }],
    ["fs.move", { from: "a", to: "out/a" }],
    ["fs.move", { from: "out/victim", to: "mine" }],
    ["fs.read", { path: "file" }],
  ]) {
    expect((await agent.submit(tool, input)).error?.message).toMatch(/outside the workspace/);
  }
  await agent.run("fs.delete", { path: "out", recursive: true });
  await agent.apply();
  expect(describeTree(outside)).toBe(before);
});

test("a tool that may only read can write neither by ctx.fs nor by a command", async () => {
  const code = `export const execute = async (_, ctx) => [
    await ctx.fs.write("a", "x").catch((error) => error.code),
    await ctx.exec("echo x > a").then(({ stderr }) => stderr, (error) => error.code),
  ];`;
  const tools = {
    reader: { code, grants: { workspace: "read", exec: true } },
    plain: { code, grants: { workspace: "read" } },
  };
  const { daemon, agent, workspace } = await startInWorkspace({ a: "1" }, { tools });
  expect(await agent.run("plain")).toEqual(["not_granted", "not_granted"]);
  for (const _ of ["before the plan has a stage", "after"]) {
    expect(await agent.run("reader")).toEqual([
      "not_granted",
      expect.stringMatching(/Read-only file system/),
    ]);
    await agent.write("b", "2");
  }
  expect([await agent.changes(), sh(workspace, "cat a")]).toEqual([["added b"], "1"]);
  expect((await daemon.events({ type: "ctx.denied" })).map(({ guard_name }) => guard_name)).toContain(
    "grants.exec",
  );
});
