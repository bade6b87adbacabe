// An agent that uses the official MCP client: at /mcp in either revision, or through `toolward mcp`.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { textOf } from "../../support/mcp.ts";
import { LAUNCHER } from "../../support/system.ts";
import { PROFILE } from "../daemon.ts";
import { Agent, PLAN_ENDS } from "./agent.ts";
import { TOOL_STEPS } from "./tool-steps.ts";

const STEPS = { ...TOOL_STEPS, "Diffs over MCP": [4, ({ run }) => run("toolward_diff")] };
export const STDIO_SESSIONS = "Sessions of `toolward mcp`";
const CALL_TIMEOUT_MS = 120_000;

class McpAgent extends Agent {
  async workOver(transport, mode) {
    const client = new Client({ name: "soak", version: "1" }, { versionNegotiation: { mode } });
    await client.connect(transport);
    await client.listTools();
    async function run(tool, input = {}, allowedError = undefined) {
      const params = { name: tool.replace(".", "_"), arguments: input };
      const result = await client.callTool(params, { timeout: CALL_TIMEOUT_MS });
      if (result.isError && !allowedError?.test(textOf(result)))
        throw new Error(`${tool}: ${textOf(result)}`);
      return textOf(result);
    }
    await run("fs.write", { path: "task.md", content: this.random.tag() });
    await this.doSeveralOf(STEPS, { run });
    return client;
  }

  async endPlanOf(session) {
    const { plans } = await this.daemon.call("plan.list", { session, limit: 1 });
    await this.doOneOf(PLAN_ENDS, { plan: plans[0].id });
  }
}

export class HttpMcpAgent extends McpAgent {
  async workInSession() {
    const { id, token } = await this.newSession();
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    const transport = new StreamableHTTPClientTransport(new URL("/mcp", this.daemon.url), { requestInit });
    const client = await this.workOver(transport, this.random.pick(["legacy", { pin: "2026-07-28" }]));
    // Most clients just go away.
    if (this.random.chance(0.3)) await transport.terminateSession();
    await client.close();
    await this.endPlanOf(id);
    this.tally.note("Sessions at /mcp");
  }
}

export class StdioMcpAgent extends McpAgent {
  async workInSession() {
    const { daemon, random, workspace } = this;
    const name = random.tag();
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [LAUNCHER, "mcp", "--profile", PROFILE, "--allow-host", daemon.server.host, "--name", name],
      env: daemon.env,
      cwd: workspace,
      stderr: "ignore",
    });
    const client = await this.workOver(transport, "legacy");
    if (random.chance(0.3)) process.kill(transport.pid, "SIGKILL");
    await client.close();
    await this.endPlanOf((await daemon.call("session.search", { name })).id);
    this.tally.note(STDIO_SESSIONS);
  }
}
