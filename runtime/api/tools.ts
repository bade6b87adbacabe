import { standingRefusal } from "../gate/judge.ts";
import type { ToolView } from "../protocol/shapes.ts";
import { type Handlers, planFor, waitFor } from "./caller.ts";

export const toolHandlers = {
  "tool.wait": async ({ tools }, caller, { revision, wait_ms }) => {
    if (tools.revision === revision) await waitFor(caller, wait_ms, (stop) => tools.onChange(stop));
    return { revision: tools.revision };
  },

  "tool.list": async (core, caller, params) => {
    await core.upstreams.discovered();
    const plan = params.plan === undefined ? undefined : planFor(core, caller, params.plan);
    const isOperator = caller.session === undefined;
    const tools = core.tools.tools.map((tool): ToolView => {
      const {
        manifest: { $schema: _, ...manifest },
        version,
        folder,
      } = tool;
      const refusal = plan && standingRefusal(core, plan, tool);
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
      tools: tools.sort((a, b) => a.name.localeCompare(b.name, "en")),
      revision: core.tools.revision,
      broken: isOperator ? core.tools.broken : [],
    };
  },
} satisfies Partial<Handlers>;
