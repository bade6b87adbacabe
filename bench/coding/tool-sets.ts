// The same five tools, three ways. Each throws unless it has worked.
import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { RIPGREP, requireProgram } from "../../src/launcher/programs.js";
import { LAUNCHER } from "../daemon.ts";
import { requirePeer } from "../peers/packages.ts";

export interface ToolSet extends AsyncDisposable {
  search(pattern: string): Promise<string>;
  read(path: string): Promise<string>;
  edit(path: string, old: string, replacement: string): Promise<unknown>;
  shell(command: string): Promise<string>;
  apply(): Promise<unknown>;
}

/** What an agent's own tools do. `wrap` may put a command into a sandbox. */
export function unprotected(cwd: string, wrap = async (command: string) => command): ToolSet {
  const run = async (program: string, ...args: string[]): Promise<string> =>
    (await promisify(execFile)(program, args, { cwd, maxBuffer: 2 ** 26 })).stdout;
  const ripgrep = requireProgram(RIPGREP);
  const read = (path: string): Promise<string> => readFile(join(cwd, path), "utf8");
  return {
    search: (pattern) => run(ripgrep, "--line-number", pattern, "."),
    read,
    edit: async (path, old, replacement) =>
      writeFile(join(cwd, path), (await read(path)).replace(old, replacement)),
    shell: async (command) => run("bash", "-c", await wrap(command)),
    apply: async () => {},
    [Symbol.asyncDispose]: async () => {},
  };
}

/** As Claude Code uses it: only commands are sandboxed. It needs `socat` on the PATH. */
export async function inSandboxRuntime(cwd: string, npmCache: string): Promise<ToolSet> {
  const { SandboxManager } = requirePeer("@anthropic-ai/sandbox-runtime");
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [cwd, npmCache], denyWrite: [] },
  });
  const tools = unprotected(cwd, (command) => SandboxManager.wrapWithSandbox(command));
  return {
    ...tools,
    shell: (command) => tools.shell(command).finally(SandboxManager.cleanupAfterCommand),
    [Symbol.asyncDispose]: () => SandboxManager.reset(),
  };
}

export async function throughToolward(workspace: string, home: string): Promise<ToolSet> {
  const flags = ["--fresh", "--profile", "full-auto", "--allow-host", "@npm", "--workspace", workspace];
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [LAUNCHER, "mcp", ...flags],
      env: { TOOLWARD_HOME: home },
    }),
  );
  async function call(name: string, input: Record<string, unknown>): Promise<string> {
    const { content, isError } = await client.callTool({ name, arguments: input });
    const text = content.map((part) => ("text" in part ? part.text : "")).join("");
    if (isError || /\[exit code [^0]/.test(text)) throw new Error(`${name} failed: ${text}`);
    return text;
  }
  return {
    search: (pattern) => call("fs_search", { pattern }),
    read: (path) => call("fs_read", { path }),
    edit: (path, old, replacement) => call("fs_edit", { path, old, new: replacement }),
    shell: (command) => call("shell_exec", { command }),
    apply: () => call("toolward_apply", {}),
    [Symbol.asyncDispose]: () => client.close(),
  };
}
