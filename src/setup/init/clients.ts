// What `toolward init` writes for each client. docs/guide/mcp-clients.md shows it, and test/clients runs it.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files, not of this code
import { join } from "node:path";
import type { Settings } from "../files/settings.ts";
import { claudeState, codexFolder, geminiFolder, homeFile } from "../import/client-servers.ts";

export interface ClientSetup {
  title: string;
  /** The file that lists the client's servers, from the project's folder. */
  file(): string;
  /** Its key for them. */
  section: string;
  /** Toolward's entry there, besides its command. */
  entry?: Settings;
  /** For a client that starts its servers in no particular folder. */
  workspace?: string;
  /** More settings, by file. */
  settings?(): Record<string, Settings>;
  /** Files that are Toolward's alone. */
  ownFiles?: Record<string, string>;
  /** The other files from which the client takes servers. */
  otherFiles(): string[];
  /** For a client that keeps variables from its servers: what in the entry lets these reach a daemon that it starts. */
  passOn?(variables: string[]): Settings;
  /** The command for a run that nobody watches. */
  command?: string;
  /** Which of its own tools stay outside the gate. */
  outside: string;
}

const codexFile = (): string => join(codexFolder(), "config.toml");

const GEMINI_POLICY = `[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
mcpName = "toolward"
toolName = "*"
decision = "allow"
priority = 901
`;

const VS_CODE_AGENT = `---
description: Works only through Toolward
tools: ["toolward/*"]
---
`;

const NOT_WRAPPED = "`toolward wrap` covers a client's own tools, but only for one that runs in a terminal.";

export const CLIENT_SETUPS = {
  claude: {
    title: "Claude Code",
    file: () => ".mcp.json",
    section: "mcpServers",
    otherFiles: () => [claudeState()],
    command:
      'claude -p "Make the tests pass" --tools "" --strict-mcp-config --mcp-config .mcp.json --allowedTools mcp__toolward',
    outside:
      "With those flags it has no tools but Toolward's. Without them, its Bash, Read, Edit, Write, WebFetch and other tools stay outside the gate. `toolward wrap -- claude` covers those.",
  },
  codex: {
    title: "Codex",
    file: codexFile,
    section: "mcp_servers",
    entry: {
      required: true,
      default_tools_approval_mode: "approve",
      startup_timeout_sec: 60,
      env_vars: ["TOOLWARD_HOME", "XDG_STATE_HOME"],
    },
    settings: () => ({
      [codexFile()]: {
        sandbox_mode: "read-only",
        approval_policy: "never",
        web_search: "disabled",
        agents: { enabled: false },
        features: {
          shell_tool: false,
          view_image: false,
          image_generation: false,
          apps: false,
          plugins: false,
          goals: false,
        },
      },
    }),
    otherFiles: () => [".codex/config.toml"],
    passOn: (variables) => ({ env_vars: variables }),
    command: 'codex exec "Make the tests pass"',
    outside:
      "Its shell is off, in every project. Its apply_patch stays outside the gate: it reads your real files, and cannot write. So do its tools for MCP resources, scripts, waiting and asking you. `toolward wrap -- codex` covers those.",
  },
  gemini: {
    title: "Gemini CLI",
    file: () => ".gemini/settings.json",
    section: "mcpServers",
    entry: { trust: true },
    ownFiles: { ".gemini/toolward.toml": GEMINI_POLICY },
    otherFiles: () => [join(geminiFolder(), "settings.json")],
    passOn: (variables) => ({ env: Object.fromEntries(variables.map((name) => [name, `$${name}`])) }),
    command:
      'GEMINI_CLI_TRUST_WORKSPACE=true gemini -p "Make the tests pass" --policy .gemini/toolward.toml --allowed-mcp-server-names toolward',
    outside:
      "With those flags it has no tools but Toolward's. Without them, its run_shell_command, read_file, write_file, replace, web_fetch and other tools stay outside the gate. `toolward wrap -- gemini` covers those.",
  },
  cursor: {
    title: "Cursor",
    file: () => ".cursor/mcp.json",
    section: "mcpServers",
    workspace: "${workspaceFolder}",
    settings: () => ({ ".cursor/cli.json": { permissions: { allow: [], deny: ["Read(**)", "Write(**)"] } } }),
    otherFiles: () => [homeFile(".cursor/mcp.json")],
    outside: `This set-up follows Cursor's documentation, and is not tested. Its terminal stays outside the gate, and so do the editor's file tools. ${NOT_WRAPPED}`,
  },
  vscode: {
    title: "VS Code",
    file: () => ".vscode/mcp.json",
    section: "servers",
    entry: { type: "stdio" },
    workspace: "${workspaceFolder}",
    ownFiles: { ".github/agents/gated.agent.md": VS_CODE_AGENT },
    otherFiles: () =>
      [".config", "Library/Application Support"].map((folder) => homeFile(`${folder}/Code/User/mcp.json`)),
    outside: `This set-up follows VS Code's documentation, and is not tested. Choose the agent "gated" in the chat: the terminal and file tools of every other agent stay outside the gate. ${NOT_WRAPPED}`,
  },
} satisfies Record<string, ClientSetup>;
