// Gemini CLI reads system settings only if root owns them, and a jail has no root. So it is given user settings,
// which it reads once, at its start.
import { isAbsolute, resolve } from "node:path";
import { stringify } from "smol-toml";
import {
  asJson,
  CLIENT_HOME,
  type Client,
  HOOK_TIMEOUT_S,
  MCP_SERVER,
  NOTHING,
  type ToolUse,
} from "./client.ts";
import { HOOK_COMMAND, hookFiles, NO_ANSWER } from "./hook-program.ts";

const SETTINGS = `${CLIENT_HOME}/settings.json`;
/** Its commands skip git's system settings, which hold the jail's defaults, such as an identity. */
const GIT_CONFIG = `${CLIENT_HOME}/gitconfig`;
const POLICY = `${CLIENT_HOME}/policy.toml`;
/** The provider runs these, and would reach any host. */
const NO_WEB_TOOLS = { toolName: ["google_web_search", "web_fetch"], decision: "deny", priority: 999 };
const APPROVAL_FLAG = /^(-y|--yolo|--approval-mode)(=|$)/;

const deny = (reason: string): object => ({ decision: "deny", reason });

/** `replace` would search the workspace for a relative path that it does not find, so it gets the one that was judged. */
function allow({ tool, input, cwd }: ToolUse): object {
  const { file_path } = input;
  if (tool !== "replace" || typeof file_path !== "string" || isAbsolute(file_path))
    return { decision: "allow" };
  const tool_input = { ...input, file_path: resolve(cwd, file_path) };
  return { decision: "allow", hookSpecificOutput: { hookEventName: "BeforeTool", tool_input } };
}

export const GEMINI_CLI: Client = {
  name: "gemini",
  title: "Gemini CLI",
  npm_package: "@google/gemini-cli",
  api: "gemini",
  home: `${CLIENT_HOME}/.gemini`,
  login: { how: "follow the link that it prints", hosts: ["*.googleapis.com"] },
  mcp_prefix: `mcp_${MCP_SERVER}_`,
  allow,
  deny,

  settings(endpoints, args) {
    const { token, model_url, mcp_url } = endpoints;
    const hook = { name: "toolward", type: "command", command: HOOK_COMMAND, timeout: HOOK_TIMEOUT_S * 1000 };
    const server = { httpUrl: mcp_url, headers: { Authorization: `Bearer ${token}` }, trust: true };
    const settings = {
      hooks: { BeforeTool: [{ hooks: [hook] }] },
      mcpServers: mcp_url ? { [MCP_SERVER]: server } : {},
      security: { auth: { selectedType: model_url ? "gemini-api-key" : "oauth-personal" } },
      tools: { sandbox: false },
      policyPaths: [POLICY],
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    };
    return {
      // Hooks need a trusted folder. This flag trusts it only after the settings are read, so a repository's own
      // settings, which could switch the hook off, stay unread.
      flags: ["--skip-trust", ...(args.some((arg) => APPROVAL_FLAG.test(arg)) ? [] : ["--yolo"])],
      env: {
        ...(model_url
          ? { GOOGLE_GEMINI_BASE_URL: model_url, GEMINI_API_KEY: token }
          : { NO_BROWSER: "true" }),
        GIT_CONFIG_GLOBAL: GIT_CONFIG,
        GEMINI_CLI_HOME: CLIENT_HOME,
        // The agent could list the folder in the usual file.
        GEMINI_CLI_TRUSTED_FOLDERS_PATH: `${CLIENT_HOME}/trusted-folders.json`,
        // A repository's .env could set it, and so take the trust away.
        GEMINI_RESTRICTED_MODE: "false",
        GEMINI_CLI_NO_RELAUNCH: "true",
      },
      files: {
        ...hookFiles(endpoints, JSON.stringify(deny(NO_ANSWER))),
        [SETTINGS]: asJson(settings),
        [GIT_CONFIG]: "[include]\npath = /etc/gitconfig\npath = ~/.gitconfig\n",
        [POLICY]: stringify({ rule: [NO_WEB_TOOLS] }),
      },
      // Variables or an extension that one run left there could disarm the hook in the next.
      home_links: { "settings.json": SETTINGS, ".env": NOTHING, extensions: NOTHING },
    };
  },
};
