// A gated tool, as an MCP client is told of it.
import type { Tool } from "@modelcontextprotocol/server";
import { formatUsd } from "../../runtime/base/money.ts";
import type { ToolView } from "../../runtime/protocol/shapes.ts";

/** MCP's arguments are always an object, so any other input is given as its `input`. */
export const isWrapped = ({ input }: ToolView): boolean =>
  input.type !== undefined && input.type !== "object";

/**
 * Clients check every result against the output schema, also one that says "pending". So the schema
 * admits that too; one with references is not offered, since they would no longer resolve.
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

export function definitionOf(tool: ToolView, alias: string): Tool {
  const { description, cost, input, effect, idempotent, grants, annotations = {} } = tool;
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
    // The hints are the gate's view of the tool, and not its server's.
    annotations: {
      title: annotations.title as string | undefined,
      readOnlyHint,
      destructiveHint: !readOnlyHint,
      idempotentHint: idempotent,
      openWorldHint: effect === "external" || hasNetwork || callsTools,
    },
  };
}
