import { LRUCache } from "lru-cache";
import type { AttemptServices } from "../../sandbox/contract/outcome.ts";
import { LIMITS } from "../base/limits.ts";
import type { RequestCalls } from "../jobs/request-calls.ts";
import { AGENT_PREFIX, clientTool } from "../policy/client-tools.ts";
import type { Origin } from "../protocol/origin.ts";
import type { Store } from "../store/store.ts";
import { failureOf } from "../store/tables/job.ts";
import { toolName } from "../tools/manifest.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { requestTool } from "../tools/request-tool.ts";
import type { LoadedTool } from "../tools/tool.ts";
import type { ToolUse } from "./client.ts";
import { namedPaths } from "./named-paths.ts";

const TOO_LATE = "This call waited for longer than the client can. Call again to ask again.";

function agentTool(name: string): LoadedTool | undefined {
  const known = clientTool(name);
  if (!known || !toolName.safeParse(name).success) return undefined;
  const { effect, category } = known;
  const grants = { workspace: effect === "write" ? "write" : "none" } as const;
  const description = "A wrapped client's own tool, which the client runs in the plan's jail.";
  return requestTool({ name, description, category, effect, grants });
}

/**
 * Makes a job of each use of a wrapped client's own tools. The job is the gate's leave to go ahead, with a
 * checkpoint if the tool may write. It ends before the client runs the tool, so a client cannot leave one open.
 */
export class AgentTools {
  readonly #store: Store;
  readonly #calls: Pick<RequestCalls<AttemptServices>, "submit">;

  constructor(store: Store, tools: ToolRegistry, calls: Pick<RequestCalls<AttemptServices>, "submit">) {
    this.#store = store;
    this.#calls = calls;
    const made = new LRUCache<string, LoadedTool>({ max: LIMITS.tools });
    tools.addUnlisted(AGENT_PREFIX, (name) => made.get(name) ?? made.set(name, agentTool(name)).get(name));
  }

  /** Resolves with why the client may not go ahead, or with undefined if it may. `gone` aborts when the hook hangs up. */
  async refusalOf(
    planId: string,
    use: ToolUse,
    gone: AbortSignal,
    origin?: Origin,
  ): Promise<string | undefined> {
    const plan = this.#store.plans.get(planId);
    const tool = `${AGENT_PREFIX}.${use.tool.replace(/[^\w-]/g, "_")}`.slice(0, LIMITS.tool_name_chars);
    const paths = namedPaths(tool, use.input, { cwd: use.cwd, workspace: plan.workspace ?? "/" });
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(TOO_LATE), LIMITS.hook_wait_ms);
    const job = await this.#calls
      .submit(plan, {
        tool,
        origin,
        input: paths.length > 0 ? { ...use.input, paths } : use.input,
        signal: AbortSignal.any([gone, deadline.signal]),
        serve: async () => ({ output: null }),
      })
      .finally(() => clearTimeout(timer));
    if (job.state === "succeeded") return undefined;
    return failureOf(job)?.message ?? `The call is ${job.state}.`;
  }
}
