import { CLIENT_INFO_META_KEY } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";

/**
 * Clients whose results go to a model and to no program. All but Gemini CLI show the model a result's
 * `structuredContent` in place of its text, or beside it.
 */
const MODEL_CLIENTS = /^(claude-code|codex-mcp-client|gemini-cli|Visual Studio Code|opencode)/;

export const isModelClient = (name: string | undefined): boolean => MODEL_CLIENTS.test(name ?? "");

/** The client's name in the `_meta` of a request of the stateless revision. */
export function clientNameIn(meta: unknown): string | undefined {
  const info = isObject(meta) ? meta[CLIENT_INFO_META_KEY] : undefined;
  return isObject(info) && typeof info.name === "string" ? info.name : undefined;
}
