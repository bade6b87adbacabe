import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { CLI_ARGS, ROOT } from "./system.ts";

const PACKAGES = join(ROOT, "node_modules");

/** The config of one of the reference servers, unmodified. */
export const referenceServer = (name, ...args) => ({
  command: "node",
  args: [join(PACKAGES, `@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
  read_paths: [PACKAGES],
});

/** The config of scripted-server.mjs. */
export const scriptedServer = (more = {}) => ({
  command: "node",
  args: [join(import.meta.dirname, "scripted-server.mjs")],
  ...more,
  read_paths: [import.meta.dirname, ...(more.read_paths ?? [])],
});

export const textOf = ({ content }) => content.map(({ text }) => text).join("");

/**
 * Connects an official MCP client, behind one interface for all its versions.
 * @param kind "1.x", "2.x" or "2026", which is 2.x held to the stateless revision
 * @param via `{args, cwd, env, startedBy}` for `toolward mcp`, or `{token, headers}` for HTTP. Either may have the client's `name`.
 */
export async function mcpClient(daemon, kind, via) {
  const info = { name: via.name ?? "test", version: "1" };
  const [command, ...args] = [
    ...(via.startedBy ?? []),
    process.execPath,
    ...CLI_ARGS,
    "mcp",
    ...(via.args ?? []),
  ];
  const seen = { listChanges: 0 };
  const isOld = kind === "1.x";
  const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => seen.listChanges++ } };
  const client = isOld
    ? new OldClient(info)
    : new Client(info, {
        listChanged,
        versionNegotiation: { mode: kind === "2026" ? { pin: "2026-07-28" } : "legacy" },
      });
  if (isOld) client.setNotificationHandler(ToolListChangedNotificationSchema, () => void seen.listChanges++);

  const transport = via.token
    ? new (isOld ? OldHttp : StreamableHTTPClientTransport)(new URL(`http://127.0.0.1:${daemon.port}/mcp`), {
        requestInit: { headers: { authorization: `Bearer ${via.token}`, ...via.headers } },
      })
    : new (isOld ? OldStdio : StdioClientTransport)({
        command,
        args,
        env: { ...daemon.env, ...via.env },
        cwd: via.cwd,
        stderr: "ignore",
      });
  onTestFinished(() => client.close());
  await client.connect(transport);
  return {
    client,
    seen,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: (name, input = {}, options = undefined) => {
      const params = { name, arguments: input };
      return isOld ? client.callTool(params, undefined, options) : client.callTool(params, options);
    },
  };
}

/** An `mcpClient` with a new session, over stdio or HTTP. */
export async function mcpAgent(daemon, kind, transport, { profile = "auto", workspace, args = [] }) {
  if (transport === "stdio")
    return mcpClient(daemon, kind, { cwd: workspace, args: ["--profile", profile, ...args] });
  return mcpClient(daemon, kind, await daemon.call("session.create", { profile, workspace }));
}

/** A page's own text, and the call that its last line names, if it names one. */
export function splitPage(shown) {
  const [, text = shown, tool, input] =
    /^(.*)\n\[This is [^\n]* For more, call (\w+) with (\{[^\n]*\})\.]$/s.exec(shown) ?? [];
  return { text, next: tool && [tool, JSON.parse(input)] };
}

/**
 * Follows a paged result as a model would, by the call that each page names. Returns each page's own text.
 * @param show makes a call, and gives the text that the model is shown
 */
export async function readPages(show, tool, input = {}) {
  const pages = [];
  for (let next = [tool, input]; next; ) {
    const page = splitPage(await show(...next));
    pages.push(page.text);
    next = page.next;
  }
  return pages;
}

/** A file's text, from the pages of `fs_read`. */
export const fileIn = (pages) =>
  pages
    .map((page) => page.replace(/^\[From byte .*\n/, ""))
    .join("")
    .replace(/^\d+\t/gm, "");

/** An image of one pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);
