// What Toolward must know of an agent client to run it under `wrap`.
import { OWN_FOLDER } from "../../sandbox/process/contents/contents.ts";
import { LIMITS } from "../base/limits.ts";
import type { ModelApi } from "../config/model-config.ts";

/** Where a client finds the folder that lasts from run to run. */
export const CLIENT_HOME = `${OWN_FOLDER}/client-home`;

/** A link that leads here hides a file of a client's home: nothing is there, and nothing can be put there. */
export const NOTHING = `${OWN_FOLDER}/nothing`;

/** The name under which a client is offered the gated MCP servers. */
export const MCP_SERVER = "toolward";

/** A client gives up on its hook only after the daemon and the hook program have, since it might then run the tool. */
export const HOOK_TIMEOUT_S = LIMITS.hook_wait_ms / 1000 + 120;

/** Where one run finds Toolward, from inside its jail. */
export interface Endpoints {
  token: string;
  hook_url: string;
  /** Undefined if there is no key, so that the client uses its own login. */
  model_url: string | undefined;
  /** Undefined if no MCP server is gated. */
  mcp_url: string | undefined;
  workspace: string;
}

export interface ClientSettings {
  /** They go before the user's own arguments. */
  flags: string[];
  env: Record<string, string>;
  /** By absolute path in the jail. The client cannot change them. */
  files: Record<string, string>;
  /** What a new home starts with, by name. The client may change these. */
  home_files?: Record<string, string>;
  /** Links in the home, by name. Each run starts with them, whatever the last has left there. */
  home_links?: Record<string, string>;
}

/** A wrapped client is about to use one of its own tools. */
export interface ToolUse {
  /** The client's name for the tool. */
  tool: string;
  input: Record<string, unknown>;
  /** Where the client stands. */
  cwd: string;
}

export interface Client {
  /** Its command, and its name in records. */
  name: string;
  title: string;
  npm_package: string;
  api: ModelApi;
  /** Where its lasting folder is shown. */
  home: string;
  /** What a subscription needs. */
  login: { how: string; hosts: string[] };
  settings(endpoints: Endpoints, args: string[]): ClientSettings;
  /** What the names of the gated MCP tools start with. */
  mcp_prefix: string;
  /** The hook's answers. Neither leaves a question to the client. */
  allow(use: ToolUse): object;
  deny(reason: string): object;
}

export const asJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** Claude Code and Codex read the same answer. */
export const permissionDecision = (decision: "allow" | "deny", reason?: string): object => ({
  hookSpecificOutput: {
    hookEventName: "PreToolUse",
    permissionDecision: decision,
    permissionDecisionReason: reason,
  },
});
