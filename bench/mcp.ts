// Times an MCP client's echo through the gate to the reference
// server, against the same through a plain proxy.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ECHO_INPUT } from "./call.ts";
import { LAUNCHER, scratchFolder, startDaemon } from "./daemon.ts";
import { compare, figure, IN_FLIGHT, latency, rate, ratio } from "./measure.ts";
import { connectMcp, EVERYTHING } from "./peers/mcp.ts";

const PACKAGES = join(import.meta.dirname, "../node_modules");

async function startProxy() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const args = [
    join(PACKAGES, ".bin/mcp-proxy"),
    "--host",
    "127.0.0.1",
    "--port",
    `${port}`,
    "--",
    process.execPath,
    EVERYTHING,
    "stdio",
  ];
  const child = spawn(process.execPath, args, { stdio: "ignore" });
  const url = new URL(`http://127.0.0.1:${port}/mcp`);
  while (child.exitCode === null && !(await fetch(url).catch(() => false))) await sleep(100);
  return { url, [Symbol.dispose]: () => void child.kill() };
}

/** Before each call to a server that sees the plan's files, its overlay is remounted. `mcp-proxy` offers no files. */
const SERVERS = { "with the plan's files": {}, "with workspace: none": { workspace: "none" } };

export async function mcpSuite(): Promise<void> {
  using proxy = await startProxy();
  await using proxied = await connectMcp(new StreamableHTTPClientTransport(proxy.url));
  for (const [kind, settings] of Object.entries(SERVERS))
    await compareWithProxy(kind, settings, () => proxied.echo(ECHO_INPUT));
}

async function compareWithProxy(
  kind: string,
  settings: object,
  viaProxy: () => Promise<void>,
): Promise<void> {
  const everything = {
    command: "node",
    args: [EVERYTHING, "stdio"],
    read_paths: [PACKAGES],
    tools: { echo: { effect: "read", cost: 0.000001 } },
    ...settings,
  };
  await using daemon = await startDaemon({ mcp_servers: { everything } });
  using workspace = scratchFolder();
  const args = [LAUNCHER, "mcp", "--max-cost", "1000", "--workspace", workspace.path];
  const env = { TOOLWARD_HOME: daemon.home };
  await using gated = await connectMcp(
    new StdioClientTransport({ command: process.execPath, args, env }),
    "everything_echo",
  );
  const viaToolward = () => gated.echo(ECHO_INPUT);

  const rates = await compare({ toolward: () => rate(viaToolward), proxy: () => rate(viaProxy) });
  const times = await compare({ toolward: () => latency(viaToolward), proxy: () => latency(viaProxy) });
  figure(`through toolward mcp, ${kind}, median`, times.toolward, "ms");
  figure("through mcp-proxy", times.proxy, "ms");
  ratio(`median, one at a time, ${kind}: Toolward / mcp-proxy`, times.toolward / times.proxy, "≤", 1);
  figure(`through toolward mcp, ${IN_FLIGHT} in flight`, rates.toolward, "calls/s");
  figure("through mcp-proxy", rates.proxy, "calls/s");
  ratio(`rate, ${IN_FLIGHT} in flight, ${kind}: Toolward / mcp-proxy`, rates.toolward / rates.proxy, "≥", 2);
}
