// Reads a server's list of tools one by one, so that a bad tool costs no other.
import type { Tool } from "@modelcontextprotocol/client";
import stringifySorted from "safe-stable-stringify";
import { isObject, type JsonObject } from "../base/json.ts";
import { LIMITS } from "../base/limits.ts";
import { didYouMean } from "../base/suggest.ts";
import { isTooDeep } from "../base/validation.ts";
import type { ServerConfig } from "../config/mcp-server-config.ts";
import type { McpServerView } from "../protocol/shapes.ts";

/** All of a tool that reaches a model or the gate. Its schemas are as the server sent them. */
export interface Definition extends Pick<Tool, "name" | "title" | "description" | "annotations"> {
  inputSchema?: unknown;
  outputSchema?: unknown;
}

export interface Listing {
  /** By the tool's name, its `Definition` as JSON with sorted keys. */
  offers: Map<string, string>;
  left_out: NonNullable<McpServerView["left_out"]>;
}

const HINTS = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

function definitionOf(name: string, tool: JsonObject): Definition {
  const { title, description, inputSchema, outputSchema, annotations } = tool;
  const hintsIn = (given: JsonObject) =>
    Object.fromEntries(HINTS.flatMap((key) => (typeof given[key] === "boolean" ? [[key, given[key]]] : [])));
  return {
    name,
    title: textOf(title),
    description: textOf(description),
    inputSchema,
    outputSchema,
    annotations: isObject(annotations)
      ? { title: textOf(annotations.title), ...hintsIn(annotations) }
      : undefined,
  };
}

export function readListing(tools: unknown[]): Listing {
  if (tools.length > LIMITS.tools)
    throw new Error(`its list of tools is too long: it has ${tools.length}, and may have ${LIMITS.tools}`);
  const listing: Listing = { offers: new Map(), left_out: [] };
  const leaveOut = (tool: string, reason: string): void =>
    void listing.left_out.push({ tool: tool.slice(0, LIMITS.name_chars), reason });
  for (const [index, tool] of tools.entries()) {
    if (!isObject(tool) || typeof tool.name !== "string" || tool.name === "") {
      leaveOut(`#${index + 1}`, "it has no name");
      continue;
    }
    const name = tool.name.toWellFormed();
    const definition = definitionOf(tool.name, tool);
    if (isTooDeep(definition)) leaveOut(name, `it is nested more than ${LIMITS.json_depth} levels deep`);
    else if (Object(tool.execution).taskSupport === "required")
      leaveOut(name, "it runs only as an MCP task, and Toolward starts none");
    else {
      if (listing.offers.has(name)) leaveOut(name, "a later tool has the same name");
      listing.offers.set(name, stringifySorted(definition));
    }
  }
  return listing;
}

/** An exclusion may spell a name as clients do, with `_` for all other signs. */
export const excludes = (exclusion: string, name: string): boolean =>
  exclusion === name || exclusion === name.replace(/[^\w-]/g, "_");

/** Whether the config lets this tool of the server through. */
export const isChosen = ({ include_tools, exclude_tools }: ServerConfig, name: string): boolean =>
  (include_tools?.includes(name) ?? true) && !exclude_tools?.some((it) => excludes(it, name));

/** A misspelt name in the config would leave a tool without its price, or its warning. `names` are the server's. */
export function mismatchOf(config: ServerConfig, names: string[]): string | undefined {
  const stray = Object.keys(config.tools).find((name) => !names.includes(name));
  return stray && names.length > 0
    ? `the config sets tools.${stray}, which the server does not have.${didYouMean(stray, names)}`
    : undefined;
}
