// A user with a home and a project, whose daemon runs already.
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { parse } from "yaml";
import { startDaemon } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";

export const SERVER_CODE = readFileSync(scriptedServer().args[0], "utf8");
// Outside the checkout, whose packages the daemon would search at each start of the server.
const SERVER_FOLDER = realpathSync(mkdtempSync(join(tmpdir(), "toolward-server-")));
export const SERVER_FILE = join(SERVER_FOLDER, "s.mjs");
writeFileSync(SERVER_FILE, SERVER_CODE);
afterAll(() => rmSync(SERVER_FOLDER, { recursive: true }));
/** A client's entry for a server that starts. It has six tools. */
export const WORKS = { command: "node", args: [SERVER_FILE] };

/** Variables that would lead a command to the real files of whoever runs the tests. */
export const NO_CLIENT_HOMES = { CLAUDE_CONFIG_DIR: "", CODEX_HOME: "", GEMINI_CLI_HOME: "" };

export async function startUser({ config = undefined, env = {}, files = {} } = {}) {
  const [home, project] = [scratch(), scratch(files)];
  const daemon = await startDaemon({ config, env });
  const shell = { ...daemon.env, ...NO_CLIENT_HOMES, HOME: home, PATH: `${dirname(process.execPath)}:/bin` };
  const configFile = join(daemon.home, "config.yaml");
  return {
    daemon,
    home,
    project,
    shell,
    configFile,
    toolward: (args, variables = {}) => daemon.cli(args, { cwd: project, env: { ...shell, ...variables } }),
    configText: () => readFileSync(configFile, "utf8"),
    servers: () => parse(readFileSync(configFile, "utf8")).mcp_servers,
    /** By server, how many tools the daemon has. */
    listed: async () =>
      Object.fromEntries((await daemon.call("mcp.list")).servers.map(({ name, tools }) => [name, tools])),
    /** Runs a command in a gated server's process, for an agent in the project. */
    async inServer(name, command) {
      const agent = await daemon.agent({ workspace: project });
      const job = await agent.ended(await agent.submit(`${name}.sh`, { command }));
      return job.output ? textOf(job.output) : job.error;
    },
  };
}
