import type { ToolView } from "../protocol/shapes.ts";
import { type Handlers, planFor, waitFor } from "./caller.ts";

export const toolHandlers = {
  "tool.wait": async ({ tools }, caller, { revision, wait_ms }) => {
    if (tools.revision === revision) await waitFor(caller, wait_ms, (stop) => tools.onChange(stop));
    return { revision: tools.revision };
  },

  "tool.list": async ({ store, tools, judge, mcpServers }, caller, params) => {
    await mcpServers.discovered();
    const plan = params.plan === undefined ? undefined : planFor(store, caller, params.plan);
    const isOperator = caller.session === undefined;
    const asker = plan ?? store.sessions.find(caller.session ?? "");
    const views = (asker ? tools.toolsIn(asker.workspace) : tools.tools).map((tool): ToolView => {
      const {
        manifest: { $schema: _, ...manifest },
        version,
        folder,
      } = tool;
      const refusal = plan && judge.refusalOfTool(plan, tool);
      return {
        ...manifest,
        version,
        annotations: tool.annotations,
        folder: isOperator ? folder : undefined,
        allowed: plan && !refusal,
        refusal: refusal && { code: refusal.code, message: refusal.message },
      };
    });
    return {
      tools: views.sort((a, b) => a.name.localeCompare(b.name, "en")),
      revision: tools.revision,
      broken: isOperator ? tools.broken : [],
    };
  },
} satisfies Partial<Handlers>;
