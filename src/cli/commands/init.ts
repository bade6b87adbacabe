import { Argument, type Command } from "commander";
import { ALLOW_HOST, dollars } from "../arguments.ts";
import { COPY_ENV } from "./mcp-servers.ts";

export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("give an MCP client the gated tools, and move its servers behind the gate")
    .addArgument(new Argument("<client>").choices(["claude", "codex", "gemini", "cursor", "vscode"]))
    .option("--profile <name>", "the automation profile (default: auto)")
    .option("--max-cost <usd>", "the most that its tools may spend (default: 5)", dollars)
    .option(...ALLOW_HOST)
    .option("-y, --yes", "make the changes without asking")
    .option("--keep-servers", "leave the client's other servers as they are")
    .option(...COPY_ENV)
    .action(async (client, flags) => (await import("./setup/init-action.ts")).init(client, flags));
}
