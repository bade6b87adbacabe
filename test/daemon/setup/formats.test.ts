// What each client's keys become. Nothing is started, so no address here is reached.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of the files
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { Home } from "../../../src/home.ts";
import { ConfigFile } from "../../../src/setup/config-file.ts";
import { serversIn } from "../../../src/setup/import/client-servers.ts";
import { planImport } from "../../../src/setup/import/import.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { NO_CLIENT_HOMES } from "./user.ts";

const url = "http://127.0.0.1/mcp";
const command = "server";
const like = (pattern) => expect.stringMatching(pattern);

afterEach(() => vi.unstubAllEnvs());

/** Reads the first of the files, which lie in a home. By name, each server's entry with its notes, or why it is skipped. */
function imported(filesOf) {
  const home = scratch({ "p/a": "", "q/a": "" });
  const files = Object.entries(filesOf(home)).map(([path, it]) => [path, it.trim ? it : JSON.stringify(it)]);
  writeFiles(home, Object.fromEntries(files));
  for (const [name, value] of Object.entries({ ...NO_CLIENT_HOMES, HOME: home, SET: "1" }))
    vi.stubEnv(name, value);
  const planned = planImport(serversIn(join(home, files[0][0])), new ConfigFile(new Home(home)), {});
  const entries = planned.map(({ from, name = from.name, server, notes, reason }) => [
    name,
    reason ?? { ...server, ...(notes.length > 0 && { notes }) },
  ]);
  return JSON.parse(JSON.stringify(Object.fromEntries(entries)).replaceAll(home, "~"));
}

test("Claude Code: each project's servers, and the rules of its settings", () => {
  const oauth = { clientId: "id", callbackPort: 8123, scopes: "a b" };
  expect(
    imported((home) => ({
      ".claude.json": {
        mcpServers: {
          all: { type: "sse", url: "${URL}", oauth },
          mostly: { url },
          helped: { url, headersHelper: "./token" },
        },
        projects: {
          [`${home}/p`]: {
            mcpServers: { db: { command }, off: { command }, denied: { command }, wild: { command } },
            disabledMcpServers: ["off", "mostly"],
          },
          [`${home}/q`]: { mcpServers: { db: { command, args: ["${CLAUDE_PROJECT_DIR}/x", "${PWD}"] } } },
          [`${home}/gone`]: { mcpServers: { old: { command } } },
        },
      },
      "p/.claude/settings.local.json": { permissions: { deny: ["mcp__denied", "mcp__wild__drop_*"] } },
    })),
  ).toEqual({
    all: { url: "${URL}", transport: "sse", oauth: { client_id: "id", callback_port: 8123, scope: "a b" } },
    helped: like(/"headersHelper" has no counterpart/),
    db: { command, project: "~/p" },
    "db-q": { command, args: ["~/q/x", "${workspace}"], project: "~/q", notes: ["was named db"] },
    off: "it is switched off by disabledMcpServers in ~/.claude.json, for ~/p",
    mostly: like(/switched off .* for ~\/p; for one project, add --project/),
    denied: like(/switched off by permissions.deny in ~\/p/),
    wild: like(/the pattern drop_\*/),
    old: "its project ~/gone is gone",
  });
});

test("Gemini CLI: bare variables, both addresses, and all that switches a server or a tool off", () => {
  const mcpServers = {
    local: {
      command,
      env: { A: "$TOKEN", B: "pa$sword" },
      timeout: 5000,
      trust: true,
      includeTools: ["a(x)"],
    },
    http: { httpUrl: url, headers: { Authorization: "Bearer $TOKEN" }, excludeTools: ["a"] },
    either: { url },
    google: { url, authProviderType: "google_credentials" },
    ...{ Excluded: { url }, unlisted: { url }, disabled: { url } },
  };
  const allowed = Object.keys(mcpServers).filter((name) => name !== "unlisted");
  expect(
    imported(() => ({
      ".gemini/settings.json": {
        mcpServers,
        mcp: { excluded: ["excluded"], allowed, serverCommand: "run it" },
        tools: { exclude: ["mcp_http_b"] },
      },
      ".gemini/mcp-server-enablement.json": { disabled: { enabled: false } },
      ".gemini/policies/mine.toml": '[[rule]]\nmcpName = "either"\ntoolName = "c"\ndecision = "ask_user"\n',
    })),
  ).toEqual({
    local: {
      command,
      env: { A: "${TOKEN}", B: "pa$sword" },
      include_tools: ["a"],
      defaults: { timeout_ms: 5000 },
      notes: [like(/left out trust/)],
    },
    http: {
      url,
      transport: "http",
      headers: { Authorization: "Bearer ${TOKEN}" },
      exclude_tools: ["a", "b"],
      notes: [like(/tools.exclude/)],
    },
    either: { url, tools: { c: { requires_approval: true } }, notes: [like(/mine.toml/)] },
    google: like(/authProviderType/),
    Excluded: like(/mcp.excluded/),
    unlisted: like(/mcp.allowed/),
    disabled: like(/mcp-server-enablement/),
    mcp: like(/"run it" is not a server's entry/),
  });
});

test("Codex: variables by name, timeouts, tool lists and approvals", () => {
  const toml = `[mcp_servers.local]
    command = "server"
    cwd = "/srv"
    env_vars = ["SET", { name = "UNSET" }]
    startup_timeout_sec = 20
    tool_timeout_sec = 1.5
    enabled_tools = []
    tools.drop.approval_mode = "prompt"
    [mcp_servers.far]
    url = "${url}"
    bearer_token_env_var = "TOKEN"
    http_headers = { A = "a" }
    env_http_headers = { B = "SET" }
    default_tools_approval_mode = "prompt"
    scopes = ["read"]
    oauth = { client_id = "id", callback_url = "http://127.0.0.1/callback/x" }
    [mcp_servers.off]
    command = "server"
    enabled = false`;
  expect(imported(() => ({ ".codex/config.toml": toml }))).toEqual({
    local: {
      command,
      cwd: "/srv",
      env: { SET: "${SET}", UNSET: "${UNSET:-}" },
      include_tools: [],
      defaults: { timeout_ms: 1500 },
      tools: { drop: { requires_approval: true } },
      notes: [like(/left out startup_timeout_sec/)],
    },
    far: {
      url,
      headers: { A: "a", B: "${SET}", Authorization: "Bearer ${TOKEN}" },
      oauth: { client_id: "id", scope: "read" },
      defaults: { requires_approval: true },
      notes: [like(/left out oauth.callback_url/)],
    },
    off: "it is disabled",
  });
});

test("VS Code and Cursor: their variables, inputs, sandbox and rules", () => {
  const args = [
    "${workspaceFolder}",
    "${workspaceFolderBasename}${/}x",
    "${env:A}",
    "${userHome}",
    "${input:level}",
  ];
  const servers = {
    local: { command, args, env: { KEY: "${input:api-key}", GONE: null }, envFile: ".env", dev: {} },
    boxed: { command, sandbox: { network: { allowedDomains: ["example.com"] } } },
    hides: { command, sandbox: { filesystem: { denyRead: [".env"] } } },
    asks: { command, args: ["${command:pick}"] },
    mixed: { url, env: { A: "a" } },
  };
  const inputs = [{ id: "level", default: "info" }, { id: "api-key" }];
  expect(imported(() => ({ "p/.vscode/mcp.json": { servers, inputs } }))).toEqual({
    local: {
      command,
      args: ["${workspace}", "p/x", "${A}", "${HOME}", "${INPUT_LEVEL:-info}"],
      env: { KEY: "${INPUT_API_KEY}" },
      env_file: "~/p/.env",
      project: "~/p",
      notes: [like(/left out dev/)],
    },
    boxed: { command, network: ["example.com"], project: "~/p" },
    hides: like(/"sandbox.filesystem.denyRead" has no counterpart/),
    asks: like(/only its client can fill in \$\{command:pick\}/),
    mixed: { url, project: "~/p", notes: [like(/left out env/)] },
  });
  expect(
    imported(() => ({
      ".cursor/mcp.json": { mcpServers: { far: { url, auth: { CLIENT_ID: "${env:ID}" } } } },
      ".cursor/cli-config.json": { permissions: { deny: ["Mcp(far:drop)"] } },
    })),
  ).toEqual({ far: { url, oauth: { client_id: "${ID}" }, exclude_tools: ["drop"], notes: [like(/deny/)] } });
});
