// Codex trusts the hooks in its requirements, and obeys its managed config above a repository's, its home's and its flags.
import { stringify } from "smol-toml";
import {
  CLIENT_HOME,
  type Client,
  HOOK_TIMEOUT_S,
  MCP_SERVER,
  NOTHING,
  permissionDecision,
} from "./client.ts";
import { HOOK_COMMAND, hookFiles, NO_ANSWER } from "./hook-program.ts";

const MANAGED = "/etc/codex";

const FEATURES = {
  hooks: true,
  // What is typed into a command's terminal passes no hook.
  unified_exec_tty: false,
  // These reach hosts of their own, or run at the provider.
  ...{ apps: false, plugins: false, image_generation: false },
  // A server that one run had started would have that run's token.
  ...{ daemon_auto_start: false, daemon_updates: false },
};

/** With its prompts off, it would itself refuse `rm -f`. It judges a script that it cannot take apart by its shell. */
const ALLOW_RM = 'prefix_rule(pattern = [["rm", "sh", "bash"]], decision = "allow")\n';

export const CODEX: Client = {
  name: "codex",
  title: "Codex",
  npm_package: "@openai/codex",
  api: "openai",
  home: CLIENT_HOME,
  login: { how: "wrap `codex login --device-auth`", hosts: ["chatgpt.com", "auth.openai.com"] },
  mcp_prefix: `mcp__${MCP_SERVER}__`,
  allow: () => ({}),
  deny: (reason) => permissionDecision("deny", reason),

  settings(endpoints) {
    const { token, model_url, mcp_url, workspace } = endpoints;
    const hook = { type: "command", command: HOOK_COMMAND, timeout: HOOK_TIMEOUT_S, onFailure: "block" };
    const requirements = {
      hooks: { PreToolUse: [{ hooks: [hook] }] },
      // Another hook could change a tool's input after it was judged.
      allow_managed_hooks_only: true,
      features: FEATURES,
      mcp_servers: mcp_url ? { [MCP_SERVER]: { identity: { url: mcp_url } } } : {},
    };
    const provider = {
      name: "Toolward",
      base_url: model_url,
      env_key: "OPENAI_API_KEY",
      wire_api: "responses",
    };
    const server = {
      url: mcp_url,
      http_headers: { Authorization: `Bearer ${token}` },
      default_tools_approval_mode: "approve",
      required: true,
    };
    const config = {
      ...(model_url && { model_provider: "toolward", model_providers: { toolward: provider } }),
      ...(mcp_url && { mcp_servers: { [MCP_SERVER]: server } }),
      approval_policy: "never",
      sandbox_mode: "danger-full-access",
      web_search: "disabled",
      projects: { [workspace]: { trust_level: "trusted" } },
      check_for_update_on_startup: false,
      tui: { show_tooltips: false },
      analytics: { enabled: false },
      feedback: { enabled: false },
      otel: { metrics_exporter: "none" },
    };
    return {
      flags: [],
      env: { CODEX_HOME: CLIENT_HOME, ...(model_url && { OPENAI_API_KEY: token }) },
      files: {
        ...hookFiles(endpoints, NO_ANSWER),
        [`${MANAGED}/requirements.toml`]: stringify(requirements),
        [`${MANAGED}/managed_config.toml`]: stringify(config),
        [`${MANAGED}/rules/toolward.rules`]: ALLOW_RM,
      },
      // Variables that one run left there would reach the hook's shell in the next.
      home_links: { ".env": NOTHING },
    };
  },
};
