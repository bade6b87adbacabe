import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import { parseOrThrow } from "../../runtime/base/validation.ts";
import type { PlanView } from "../../runtime/protocol/shapes.ts";
import type { SessionApi } from "./api.ts";
import type { AgentJobs, McpRequest } from "./jobs.ts";

/** What a `toolward_*` tool uses of the agent that calls it. */
interface CallingAgent {
  api: SessionApi;
  jobs: AgentJobs;
  plan(): Promise<PlanView>;
}

export interface OwnTool {
  definition: Omit<Tool, "name">;
  run(agent: CallingAgent, input: unknown, request: McpRequest): Promise<CallToolResult>;
}

export function own<Shape extends z.ZodRawShape>(
  about: { description: string; readOnly: boolean; input: Shape },
  run: (
    agent: CallingAgent,
    input: z.output<z.ZodObject<Shape>>,
    request: McpRequest,
  ) => Promise<CallToolResult>,
): OwnTool {
  const schema = z.strictObject(about.input);
  const { $schema: _, ...inputSchema } = z.toJSONSchema(schema, { io: "input" });
  return {
    definition: {
      description: about.description,
      inputSchema: inputSchema as Tool["inputSchema"],
      annotations: { readOnlyHint: about.readOnly, openWorldHint: false },
    },
    run: (agent, input, request) => run(agent, parseOrThrow(schema, input), request),
  };
}
