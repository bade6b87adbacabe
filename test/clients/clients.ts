// The real MCP clients. Beyond the manual's set-up, each is only pointed at the scripted model, given a dummy
// key, and has its telemetry and updates switched off.
import { join } from "node:path";
import { CLIENT_PACKAGES } from "./install.ts";
import { ANTHROPIC, GEMINI, OPENAI, OPENAI_SCRIPTS } from "./model-apis.ts";

const codex = (...settings) => ({
  section: "Codex",
  program: "codex",
  script: join(CLIENT_PACKAGES, "@openai/codex/bin/codex.js"),
  env: () => ({ SCRIPTED_KEY: "dummy" }),
  args: (url) =>
    [
      'model_provider="scripted"',
      `model_providers.scripted={name="scripted",base_url="${url}/v1",env_key="SCRIPTED_KEY",wire_api="responses"}`,
      "analytics.enabled=false",
      "feedback.enabled=false",
      'otel.metrics_exporter="none"',
      "check_for_update_on_startup=false",
      ...settings,
    ].flatMap((setting) => ["-c", setting]),
});

/** `section` is the client's heading in docs/guide/mcp-clients.md, and `model` is what that section's table calls the model. */
export const CLIENTS = [
  {
    name: "Claude Code",
    section: "Claude Code",
    api: ANTHROPIC,
    program: "claude",
    // The package's own launcher for an install without scripts.
    script: join(CLIENT_PACKAGES, "@anthropic-ai/claude-code/cli-wrapper.cjs"),
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    }),
  },
  { name: "Codex", api: OPENAI_SCRIPTS, model: "default", ...codex() },
  { name: "Codex with gpt-5.5", api: OPENAI, model: "gpt-5.5", ...codex('model="gpt-5.5"') },
  {
    name: "Gemini CLI",
    section: "Gemini CLI",
    api: GEMINI,
    program: "gemini",
    script: join(CLIENT_PACKAGES, "@google/gemini-cli/bundle/gemini.js"),
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy" }),
    homeFiles: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }),
    },
  },
];
