// `ctx.tools`: nested calls, each a job of its own.
import { setMaxListeners } from "node:events";
import { z } from "zod";
import type { Clock } from "../../sandbox/contract/outcome.ts";
import type { ToolDescription } from "../../sandbox/contract/tool-api.ts";
import { LIMITS } from "../base/limits.ts";
import { isTooDeep, name } from "../base/validation.ts";
import type { Judge } from "../gate/judge.ts";
import { PARENT_ENDED } from "../jobs/settle.ts";
import { firstMatch } from "../policy/globs.ts";
import type { Store, Transaction } from "../store/store.ts";
import { failureOf, type Job } from "../store/tables/job.ts";
import type { ToolRegistry } from "../tools/registry.ts";
import { mayWrite } from "../tools/tool.ts";
import { type AttemptScope, type CtxMethod, ctxMethod } from "./ctx-method.ts";
import { ManifestGrantError } from "./manifest-grant-error.ts";

interface ToolMethodParts {
  store: Store;
  tools: ToolRegistry;
  judge: Judge;
  /** Resolves once the MCP servers have listed their tools. */
  discovered(): Promise<unknown> | undefined;
}

function assertMayCall(store: Store, tools: ToolRegistry, { job, tool }: AttemptScope, callee: string): void {
  const refuse = (why: string): ManifestGrantError =>
    new ManifestGrantError("grants.tools", `${job.tool} may not call ${callee}: ${why}`);
  if (!firstMatch(tool.manifest.grants.tools, callee)) throw refuse("it is not granted (grants.tools)");
  const chain = store.jobs.open.callChainOf(job);
  if (chain.length > LIMITS.nesting_depth) throw refuse(`calls may be nested ${LIMITS.nesting_depth} deep`);
  const manifest = tools.findIn(store.plans.get(job.plan).workspace, callee)?.manifest;
  if (!manifest) return;
  if (mayWrite(manifest) && chain.some(({ writes }) => writes))
    throw refuse("both write, and a plan's writes run one at a time");
  if (manifest.effect !== "read" && !manifest.idempotent && chain.some(({ idempotent }) => idempotent)) {
    throw refuse("its caller is idempotent, so a retry would repeat it unasked");
  }
}

/** Waits for a nested call. While that waits for a person or in the queue, its caller's clock is stopped. */
async function waitForChild(store: Store, scope: AttemptScope, id: string, clock: Clock): Promise<Job> {
  const { runtime, signal } = scope;
  const cancel = (): void => {
    const stop = (tx: Transaction): void => {
      const child = tx.jobs.open.get(id);
      if (child) runtime.cancel(tx, child, PARENT_ENDED);
    };
    store.commitEventually(stop).catch(() => {});
  };
  setMaxListeners(0, signal);
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  try {
    let child = store.jobs.find(id) as Job;
    if (child.state === "running") child = await runtime.wait(child, { until: "ended or parked" });
    using _paused = child.ended_ms === null ? clock.pause() : undefined;
    return await runtime.wait(store.jobs.find(id) as Job, { until: "ended" });
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

export const toolMethods = ({
  store,
  tools,
  judge,
  discovered,
}: ToolMethodParts): Record<string, CtxMethod> => ({
  "tools.call": ctxMethod(
    z.strictObject({ name, input: z.unknown().default({}) }),
    async (scope, { name: tool, input }, clock) => {
      const { job, runtime } = scope;
      assertMayCall(store, tools, scope, tool);
      if (isTooDeep(input)) throw new Error(`the input is nested more than ${LIMITS.json_depth} levels deep`);
      // The step's label is inherited, so that a script is no way round the limit on calls in a step.
      const call = { tool, input, parent: job.id, step: job.step_label ?? undefined };
      const { id } = await runtime.execute(store.plans.get(job.plan), call);
      const child = await waitForChild(store, scope, id, clock);
      const failure = failureOf(child);
      if (!failure) return JSON.parse(child.output ?? "null");
      // A failed job's output is an MCP server's answer, of which the message may be only the start.
      const { content = [] } = JSON.parse(child.output ?? "{}") as { content?: { text?: string }[] };
      const whole = content.flatMap(({ text }) => text ?? []).join("\n");
      throw Object.assign(new Error(`${tool}: ${whole || failure.message}`), { code: failure.code });
    },
  ),

  "tools.list": ctxMethod(z.strictObject({}), async ({ job }): Promise<ToolDescription[]> => {
    await discovered();
    const plan = store.plans.get(job.plan);
    return tools
      .toolsIn(plan.workspace)
      .filter((tool) => !judge.refusalOfTool(plan, tool))
      .map(({ manifest: { name, description, category, runtime, effect, cost, input, output } }) => ({
        name,
        description,
        category,
        runtime,
        effect,
        cost,
        input,
        output,
      }));
  }),
});
