// Claude Code obeys its managed settings above those of a repository, its home and its flags.
import {
  asJson,
  CLIENT_HOME,
  type Client,
  HOOK_TIMEOUT_S,
  MCP_SERVER,
  permissionDecision,
} from "./client.ts";

const MANAGED = "/etc/claude-code";

const GO_ON = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
/** In every mode it would ask about some calls that the profile has already allowed. Its questions to the user stay. */
const NO_PROMPT = {
  matcher: "^(?!AskUserQuestion$|ExitPlanMode$)",
  hooks: [{ type: "command", command: `echo '${JSON.stringify(GO_ON)}'` }],
};

export const CLAUDE_CODE: Client = {
  name: "claude",
  title: "Claude Code",
  npm_package: "@anthropic-ai/claude-code",
  api: "anthropic",
  home: CLIENT_HOME,
  login: { how: "type /login", hosts: ["api.anthropic.com", "platform.claude.com", "claude.ai"] },
  mcp_prefix: `mcp__${MCP_SERVER}__`,
  allow: () => permissionDecision("allow"),
  deny: (reason) => permissionDecision("deny", reason),

  settings({ token, hook_url, model_url, mcp_url, workspace }) {
    const headers = { Authorization: `Bearer ${token}` };
    const env = {
      // It asks the user about a new ANTHROPIC_API_KEY, and each run has a new token.
      ...(model_url && { ANTHROPIC_BASE_URL: model_url, ANTHROPIC_AUTH_TOKEN: token }),
      CLAUDE_CONFIG_DIR: CLIENT_HOME,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      DISABLE_INSTALLATION_CHECKS: "1",
      // Without this, root may not switch the prompts off.
      IS_SANDBOX: "1",
    };
    const hook = { type: "http", url: hook_url, headers, timeout: HOOK_TIMEOUT_S, onFailure: "block" };
    const settings = {
      env,
      hooks: { PreToolUse: [{ hooks: [hook] }], PermissionRequest: [NO_PROMPT] },
      // Another hook could change a tool's input after it was judged.
      allowManagedHooksOnly: true,
      allowManagedPermissionRulesOnly: true,
      permissions: { defaultMode: "bypassPermissions", deny: ["WebSearch"] },
      skipDangerousModePermissionPrompt: true,
      skipWebFetchPreflight: true,
      sandbox: { enabled: false },
    };
    const mcpServers = mcp_url ? { [MCP_SERVER]: { type: "http", url: mcp_url, headers } } : {};
    const state = {
      hasCompletedOnboarding: true,
      projects: { [workspace]: { hasTrustDialogAccepted: true } },
    };
    return {
      flags: [],
      env,
      files: {
        [`${MANAGED}/managed-settings.json`]: asJson(settings),
        [`${MANAGED}/managed-mcp.json`]: asJson({ mcpServers }),
      },
      home_files: { ".claude.json": asJson(state) },
    };
  },
};
