import type { Command } from "commander";
import type { Result } from "../../client/index.ts";
import { visibleLine } from "../../text/visible.ts";
import { ALLOW_HOST, dollars, wholeNumber } from "../arguments.ts";
import { ensureDaemon } from "../daemon-process.ts";
import { block, table } from "../output.ts";
import { ask, type JsonFlag, query } from "../query.ts";
import { asNamed } from "../workspace-paths.ts";
import { addLoginCommands } from "./mcp-login.ts";
import { addServerCommands } from "./mcp-servers.ts";

interface ServeFlags {
  profile?: string;
  allowHost?: string[];
  maxCost?: number;
  workspace?: string;
  wait?: number;
  codeMode?: boolean;
  textOnly?: boolean;
  name?: string;
  fresh?: boolean;
}

async function serve({
  profile,
  allowHost: allowed_hosts,
  maxCost: max_cost,
  workspace,
  wait,
  codeMode = false,
  textOnly,
  name,
  fresh,
}: ServeFlags): Promise<void> {
  const token = process.env.TOOLWARD_TOKEN;
  if (
    token !== undefined &&
    (profile ?? allowed_hosts ?? max_cost ?? workspace ?? name ?? fresh) !== undefined
  ) {
    throw new Error(
      "TOOLWARD_TOKEN names a session that has its own profile, hosts, cap and workspace. Give the token or the options.",
    );
  }
  const [{ serveOverStdio }, { DEFAULT_WAIT_MS }] = await Promise.all([
    import("../mcp-stdio.ts"),
    import("../../mcp/agent.ts"),
    ensureDaemon(),
  ]);
  const params = {
    name,
    profile,
    allowed_hosts,
    max_cost,
    workspace: asNamed(workspace ?? "."),
  };
  await serveOverStdio(token === undefined ? { params, isFresh: fresh === true } : { token }, {
    wait_ms: wait === undefined ? DEFAULT_WAIT_MS : wait * 1000,
    code_mode: codeMode,
    text_only: textOnly,
  });
  process.exit();
}

function renderServers({ servers, suspended }: Result<"mcp.list">): string {
  const listed = table(
    servers,
    {
      name: (it) => it.name,
      state: (it) => it.state,
      tools: (it) => it.tools,
      suspended: (it) => it.suspended,
      problem: (it) => it.problem,
    },
    "The config has no mcp_servers. Add some with toolward mcp add, or toolward mcp import FILE",
  );
  const changes = suspended.map(({ tool, accepted, offered }) =>
    block(
      `${tool} is suspended. To let it run as it is now: toolward mcp accept ${tool}`,
      `was: ${JSON.stringify(accepted, null, 2)}\nnow: ${JSON.stringify(offered, null, 2)}`,
    ),
  );
  const leftOut = servers.flatMap(({ name, left_out = [] }) =>
    left_out.map(({ tool, reason }) =>
      visibleLine(`${name}: the tool ${tool} is left out, since ${reason}.`),
    ),
  );
  return [[listed, ...leftOut].join("\n"), ...changes].join("\n\n");
}

export function addMcpCommands(program: Command): void {
  const group = program
    .command("mcp")
    .description("serve the gated tools to an MCP client, over stdio")
    .option("--profile <name>", "the automation profile")
    .option(...ALLOW_HOST)
    .option("--max-cost <usd>", "the most that its session may spend, across restarts", dollars)
    .option("--workspace <dir>", "the folder that its tools work in (default: the current one)")
    .option(
      "--wait <seconds>",
      "how long a call waits before it is answered as pending (default: 45)",
      wholeNumber,
    )
    .option("--code-mode", "list only code_run and tools_search, and let scripts call the rest")
    .option("--text-only", "give files, searches and commands as text alone, without their JSON")
    .option("--name <name>", "the session's name; a restart goes on only in a session of that name")
    .option("--fresh", "start a new plan with a new budget, whatever an earlier run has left")
    .action(serve);

  addServerCommands(group);
  query(group, "list", "list the gated servers, and what has changed in suspended tools").action(
    (flags: JsonFlag) => ask("mcp.list", {}, flags, renderServers),
  );
  addLoginCommands(group);
  query(group, "accept <name>", "accept a suspended tool, or all of a server's").action(
    (name: string, flags: JsonFlag) =>
      ask("mcp.accept", { name }, flags, ({ accepted }) => `Accepted ${accepted.join(", ")}.`),
  );
}
