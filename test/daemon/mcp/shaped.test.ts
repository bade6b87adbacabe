// What a model is shown of the built-in tools' results, and what a program still gets.
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { NO_BREAKER } from "../../support/jobs.ts";
import { mcpClient, PNG, splitPage, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { GIT, sh } from "../../support/workspace.ts";

shareDaemons();

async function start(files, options = {}) {
  const daemon = await startDaemon(options);
  const workspace = scratch(files);
  const session = await daemon.call("session.create", {
    profile: await daemon.profile(NO_BREAKER),
    workspace,
  });
  const connect = (kind, name) => mcpClient(daemon, kind, { token: session.token, name });
  const { call } = await connect("1.x");
  return { daemon, workspace, session, connect, call, show: async (...args) => textOf(await call(...args)) };
}

test("a file has line numbers, a search reads like grep, and a listing like ls", async () => {
  const { workspace, call, show } = await start({
    "src/a.ts": 'say("a\\tb");\n\n\tlast',
    "line\nbreak": "say\n",
    "src/deep/empty": "",
    blob: Buffer.of(1, 0, 2),
    "dot.png": PNG,
    screenshot: PNG,
    "cut.png": PNG.subarray(0, 50),
    "text.png": "no image\n",
    "huge.png": Buffer.concat([PNG, Buffer.alloc(3_000_000)]),
  });
  sh(workspace, "ln -s a.ts src/link");
  const path = "src/a.ts";
  expect(await call("fs_read", { path })).toEqual({
    content: [{ type: "text", text: '1\tsay("a\\tb");\n2\t\n3\t\tlast' }],
    structuredContent: { path, size: 19, content: 'say("a\\tb");\n\n\tlast' },
  });
  const { text, next } = splitPage(await show("fs_read", { path, line: 2, limit: 1 }));
  expect([text, await show(...next)]).toEqual(["2\t\n", "3\t\tlast"]);
  expect(await show("fs_read", { path, offset: 15 })).toMatch(/^\[From byte 15.*give `line`.*]\nlast$/);
  expect(await show("fs_edit", { path, old: "3\t\tlast", new: "" })).toContain("without the line numbers");
  expect(await show("fs_read", { path, line: 9 })).toBe("[The file ends before that.]");
  expect(await show("fs_read", { path: "src/deep/empty" })).toBe("[The file is empty.]");
  expect(await show("fs_read", { path: "blob" })).toBe("[blob is a binary file of 3 bytes.]");

  const image = { type: "image", mimeType: "image/png", data: PNG.toString("base64") };
  const dot = await call("fs_read", { path: "dot.png" });
  expect([dot.content[1], dot.structuredContent]).toEqual([
    image,
    { path: "dot.png", size: PNG.length, binary: true },
  ]);
  expect((await call("fs_read", { path: "screenshot", image: true })).content[1]).toEqual(image);
  expect(await show("fs_read", { path: "text.png" })).toBe("1\tno image\n");
  expect(await show("fs_read", { path: "huge.png" })).toContain("Make a smaller copy");
  expect(await show("fs_read", { path: "cut.png" })).toContain("cut off or damaged");
  expect(await show("fs_read", { path: "/tmp/shot.png" })).toContain("copy it into the workspace");
  expect(await show("fs_search", { pattern: "a\\nb" })).toMatch(/one line at a time\.$/);
  const script = `return await tools.call("fs.read", { path: "dot.png" })`;
  expect((await call("code_run", { code: script })).structuredContent.result).toEqual(dot.structuredContent);

  const first = splitPage(await show("fs_search", { pattern: "say", limit: 1 }));
  expect(first.text + (await show(...first.next))).toBe('"line\\nbreak":1:say\nsrc/a.ts:1:say("a\\tb");\n');
  expect(await show("fs_search", { pattern: "absent" })).toBe("[No matches.]");
  expect(await show("fs_list", { path: "src" })).toBe("src/a.ts\nsrc/deep/\nsrc/link@\n");
});

test("a command reads like a terminal, git like git, a response like curl, and an error has no stack", async () => {
  const server = await startServer({ "/page": (_, response) => response.writeHead(404).end('say "no"\n') });
  const nested = `throw new Error("outer\\n    at run (/srv/app.js:3:9)\\n    at new Promise (<anonymous>)\\nsecond line")`;
  const python =
    'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\nKeyError: 7';
  const { daemon, workspace, call, show } = await start(
    { a: "one\n" },
    {
      config: { http_hosts: [server.host] },
      tools: {
        nested: { code: `export function execute() { ${nested}; }` },
        fails: { code: "export function execute({ message }) { throw new Error(message); }" },
      },
    },
  );
  sh(workspace, `${GIT} init -qb main && ${GIT} add . && ${GIT} commit -qm first && echo two > a`);
  const command = `printf '\\e[1m"out"\\e[0m\\n10%%\\r100%%\\r\\n'; echo why >&2; exit 3`;
  expect(await call("shell_exec", { command })).toEqual({
    content: [{ type: "text", text: '"out"\n100%\n[stderr]\nwhy\n[exit code 3]' }],
    structuredContent: { exit_code: 3, stdout: '\x1b[1m"out"\x1b[0m\n10%\r100%\r\n', stderr: "why\n" },
  });
  expect(await show("git_status")).toBe("## main\n M a\n");
  expect(await show("git_diff")).toBe(sh(workspace, `${GIT} diff`));
  expect(await show("git_log")).toMatch(/^[\da-f]{12} \d{4}-\d\d-\d\d .+: first\n$/);
  expect(await show("http_get", { url: `${server.url}/page` })).toMatch(
    /^HTTP 404 http:.*\/page\n(.+: .+\n)+\nsay "no"\n$/,
  );

  expect(await show("nested")).toBe("failed (tool_error): outer\nsecond line");
  expect(await show("fails", { message: python })).toBe("failed (tool_error): KeyError: 7");
  const [{ error }] = (await daemon.call("job.list")).jobs;
  expect(error.message).toMatch(/^Traceback.*\(at index\.\w+:1:\d+\)$/s);
});

test("a client that would show its model the JSON gets the text alone, in each revision", async () => {
  const { daemon, session, connect } = await start({
    a: "one\n",
    long: "line\n".repeat(1999).replaceAll("line", "x".repeat(50)),
  });
  const flagged = { env: { TOOLWARD_TOKEN: session.token }, args: ["--text-only"] };
  for (const { call } of [
    await connect("1.x", "claude-code"),
    await connect("2026", "codex-mcp-client"),
    await mcpClient(daemon, "2.x", flagged),
  ]) {
    const [short, long] = [await call("fs_read", { path: "a" }), await call("fs_read", { path: "long" })];
    expect(short.content).toEqual([{ type: "text", text: "1\tone\n" }]);
    const later = await call(...splitPage(textOf(long)).next);
    expect([short, long, later].map((it) => it.structuredContent)).toEqual([undefined, undefined, undefined]);
  }
});
