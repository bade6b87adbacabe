// Describes a Toolward tool in MCP's format.
import type { Tool } from "@modelcontextprotocol/server";
import { formatUsd } from "../../runtime/base/money.ts";
import type { ToolView } from "../../runtime/protocol/shapes.ts";
import { isShaped } from "./shaping/shape.ts";
import { isShellTool, withAliases } from "./shell-tools.ts";

/** MCP arguments are always an object, so any other kind of input is wrapped as `{ input }`. */
export const isWrapped = ({ input }: ToolView): boolean =>
  input.type !== undefined && input.type !== "object";

/**
 * Clients check every result against the output schema, so it is widened to admit Toolward's own results,
 * such as "pending". A schema with `$ref` is left out, since its references would no longer resolve.
 */
export function outputSchemaOf({ output }: ToolView): Tool["outputSchema"] {
  if (output?.type !== "object" || JSON.stringify(output).includes('"$ref"')) return undefined;
  const { $schema, $id: _, ...own } = output;
  return {
    ...($schema ? { $schema } : {}),
    type: "object",
    anyOf: [own, { required: ["toolward"] }],
  } as Tool["outputSchema"];
}

/** A shaped result has no `next_offset`. Its last line names the call that goes on. */
const withoutOffsetHint = ({ name, description }: ToolView): string =>
  isShaped(name) ? description.replace(/ If the result has `next_offset`[^.]*\./, "") : description;

export function definitionOf(tool: ToolView, alias: string): Tool {
  const description = isShellTool(tool.name) ? withAliases(tool.description) : withoutOffsetHint(tool);
  const { cost, input, effect, idempotent, grants, annotations = {} } = tool;
  const inputSchema = isWrapped(tool)
    ? { type: "object", required: ["input"], properties: { input } }
    : { ...input, type: "object" };
  const lists = [grants.network, grants.tools] as string[][];
  const [hasNetwork, callsTools] = lists.map((list) => list.length > 0);
  const readOnlyHint = effect === "read" && !callsTools;
  return {
    name: alias,
    description: cost > 0 ? `${description} (Costs up to ${formatUsd(cost)}.)` : description,
    inputSchema: inputSchema as Tool["inputSchema"],
    outputSchema: outputSchemaOf(tool),
    // The hints follow what the gate enforces, and not what a tool's own MCP server claims.
    annotations: {
      title: annotations.title as string | undefined,
      readOnlyHint,
      destructiveHint: !readOnlyHint,
      idempotentHint: idempotent,
      openWorldHint: effect === "external" || hasNetwork || callsTools,
    },
  };
}
