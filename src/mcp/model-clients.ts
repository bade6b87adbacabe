import { CLIENT_INFO_META_KEY } from "@modelcontextprotocol/server";
import { isObject } from "../../runtime/base/json.ts";

/**
 * Clients whose results go to a model and to no program. All but Gemini CLI show the model a result's
 * `structuredContent` in place of its text, or beside it.
 */
const MODEL_CLIENTS = /^(claude-code|codex-mcp-client|gemini-cli|Visual Studio Code|opencode)/;

export const isModelClient = (name: string | undefined): boolean => MODEL_CLIENTS.test(name ?? "");

const nameIn = (info: unknown): string | undefined =>
  isObject(info) && typeof info.name === "string" ? info.name : undefined;

/** The client's name in the `_meta` of a request of the stateless revision. */
export const clientNameIn = (meta: unknown): string | undefined =>
  isObject(meta) ? nameIn(meta[CLIENT_INFO_META_KEY]) : undefined;

/** The client's name in its first message, of any revision. */
export function clientNameOfRequest(message: unknown): string | undefined {
  const params = isObject(message) && isObject(message.params) ? message.params : {};
  return nameIn(params.clientInfo) ?? clientNameIn(params._meta);
}
