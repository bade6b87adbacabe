// Real clients, set up as docs/guide/mcp-clients.md says. Every assertion on a result is on what the client sent to the model.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../runtime/base/limits.ts";
import { fileIn, PNG, readPages } from "../support/mcp.ts";
import { scratch } from "../support/system.ts";
import { writeTool } from "../support/tools.ts";
import { CLIENTS } from "./clients.ts";
import { approveNext, startConversation } from "./conversation.ts";
import { realProject, repository } from "./repositories.ts";
import { plain, showing } from "./results.ts";

const LARGE_FILE = "test/stringify.js";
const TEST_COMMAND = "node node_modules/tape/bin/tape 'test/**/*.js'";
const GATED = /^mcp_+toolward_+/;

test.each(CLIENTS)("$name reads a large file, edits it, runs the tests and asks to apply", async (client) => {
  const workspace = realProject();
  const onDisk = () => readFileSync(join(workspace, LARGE_FILE), "utf8");
  const original = onDisk();
  expect(original.length).toBeGreaterThan(100_000);
  const conversation = await startConversation(client, workspace);
  const show = showing(conversation);

  expect(fileIn(await readPages(show, "fs_read", { path: LARGE_FILE }))).toBe(original);

  const edit = (from, to) => show("fs_edit", { path: LARGE_FILE, old: from, new: to });
  const opening = "test('stringify()', function (t) {\n";
  const failing = "    t.equal(qs.stringify({ size: 'groß' }), 'size=gross', 'added by the agent');\n";
  await edit(opening, opening + failing);
  const failed = await readPages(show, "shell_exec", { command: TEST_COMMAND });
  expect(failed.length).toBeGreaterThan(3);
  expect(failed[0]).toMatch(/^\[exit code 1].*\n# fail {2}1\n/s);
  expect(failed.join("").match(/^not ok .*/gm)).toEqual([expect.stringContaining("added by the agent")]);

  await edit("size=gross", "size=gro%C3%9F");
  expect(await show("shell_exec", { command: TEST_COMMAND })).toMatch(
    /^\[exit code 0].*\n# pass .*\n# ok\n/s,
  );
  const passing = failing.replace("gross", "gro%C3%9F");
  expect(await show("toolward_diff")).toContain(`+${passing}`);
  expect(onDisk()).toBe(original);

  const [applied, approval] = await Promise.all([show("toolward_apply"), approveNext(conversation)]);
  expect(approval.kind).toBe("apply");
  expect(applied).toContain("The changes are applied");
  expect(onDisk()).toBe(original.replace(opening, opening + passing));
  expect(await conversation.end("All done.")).toEqual({
    code: 0,
    printed: expect.stringContaining("All done."),
  });
  expect(conversation.model.otherHosts).toEqual([]);
});

test.each(CLIENTS)("$name shows its model the shaped text, and only once", async (client) => {
  const conversation = await startConversation(
    client,
    repository({ "src/a": 'say("needle");\n', "dot.png": PNG }),
  );
  for (const [tool, input, text] of [
    ["fs_read", { path: "src/a" }, '1\tsay("needle");\n'],
    ["fs_search", { pattern: "say" }, 'src/a:1:say("needle");\n'],
    ["shell_exec", { command: "cat src/a; exit 3" }, 'say("needle");\n[exit code 3]'],
  ]) {
    const sent = await conversation.call(tool, input);
    expect([plain(sent).trimEnd(), sent.split("needle").length - 1], sent).toEqual([text.trimEnd(), 1]);
  }
  await conversation.answer((client.api.showImage ?? client.api.call)("fs_read", { path: "dot.png" }));
  expect(client.api.lastImage(conversation.lastRequest())).toBe(PNG.toString("base64"));
});

test.each(CLIENTS)("$name goes on in its plan when it is started again", async (client) => {
  const first = await startConversation(client, repository());
  await first.call("fs_write", { path: "notes/draft", content: "half done\n" });
  await first.end("More later.");
  const second = await first.beginAnother();
  expect(await second.call("fs_read", { path: "notes/draft" })).toMatch(/Earlier work is staged.*half done/s);
});

test.each(CLIENTS)("$name offers the tools that the manual lists, and cuts no page", async (client) => {
  const files = { dense: "語😀é".repeat(9000), escapes: '\u001b"\\\n'.repeat(1900) + '"'.repeat(30_000) };
  const workspace = repository(files);
  const tools = scratch();
  writeTool(tools, "text", { code: "export const execute = ({ unit, count }) => unit.repeat(count);" });
  writeTool(tools, "fails", { code: "export function execute() { throw new Error('\\x1b'.repeat(4000)); }" });
  const conversation = await startConversation(client, workspace, { tools: [tools] });
  const show = showing(conversation);

  const names = await client.api.toolNames(conversation);
  const { gated = [], own = [] } = Object.groupBy(names, (name) => (GATED.test(name) ? "gated" : "own"));
  expect(own.toSorted()).toEqual(conversation.setup.ownTools(client.model).toSorted());
  expect(gated.map((name) => name.replace(GATED, ""))).toEqual(
    expect.arrayContaining([
      "fs_read",
      "fs_edit",
      "shell_exec",
      "toolward_result",
      "toolward_wait",
      "toolward_apply",
    ]),
  );

  for (const [path, text] of Object.entries(files))
    expect(fileIn(await readPages(show, "fs_read", { path })), path).toBe(text);
  // The longest result that is not paged has only one part, so each client shows all of its bytes.
  for (const unit of ["x", "я", "語"]) {
    const count = Math.floor((LIMITS.mcp_result_bytes - 100) / Buffer.byteLength(unit));
    expect(await show("text", { unit, count }), unit).toBe(unit.repeat(count));
  }
  const error = await conversation.call("fails");
  expect(error).toMatch(/tool_error.*For more, call toolward_result/s);
  expect(error).not.toContain("truncated");

  if (!client.api.patch) return;
  const patch = "*** Begin Patch\n*** Add File: ungated\n+text\n*** End Patch\n";
  expect(await conversation.answer(client.api.patch(patch))).toMatch(/rejected/);
  expect(existsSync(join(workspace, "ungated"))).toBe(false);
});
