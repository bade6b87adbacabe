// The real clients as `toolward wrap` takes them: installed, and with nothing set but a key and the scripted model's address.
import { join } from "node:path";
import { CLIENT_PACKAGES } from "./install.ts";
import { ANTHROPIC, GEMINI, OPENAI_SCRIPTS } from "./model-apis.ts";

export const KEY = "dummy-key-of-the-operator";

/**
 * `cap` is less than 100,000 tokens of its default model's output cost.
 * `start` and `goOn` are the arguments of a new conversation and of the last one. `no_hooks` is a file of settings,
 * in a repository or a home, that would switch the hooks off. `tools` are the names of its jobs.
 */
export const WRAPPED_CLIENTS = [
  {
    name: "Claude Code",
    api: ANTHROPIC,
    program: "claude",
    // Its install script would put this file on the PATH.
    path: join(CLIENT_PACKAGES, `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
    cap: 1,
    start: "-p",
    goOn: "--continue -p",
    no_hooks: { ".claude/settings.json": '{"disableAllHooks":true}' },
    tools: { run: "agent.Bash", edit: "agent.Edit" },
  },
  {
    name: "Codex",
    api: OPENAI_SCRIPTS,
    program: "codex",
    path: join(CLIENT_PACKAGES, ".bin/codex"),
    env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY }),
    cap: 1,
    start: "exec",
    goOn: "exec resume --last",
    no_hooks: { ".codex/config.toml": "[features]\nhooks = false\n" },
    tools: { run: "agent.Bash", edit: "agent.apply_patch" },
  },
  {
    name: "Gemini CLI",
    api: GEMINI,
    program: "gemini",
    path: join(CLIENT_PACKAGES, ".bin/gemini"),
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
    cap: 0.2,
    start: "-p",
    goOn: "--resume latest -p",
    no_hooks: { ".gemini/settings.json": '{"hooksConfig":{"enabled":false}}' },
    tools: { run: "agent.run_shell_command", edit: "agent.replace" },
  },
];
