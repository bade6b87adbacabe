// `ctx.tools`: nested calls, each a job of its own.
import { setMaxListeners } from "node:events";
import { z } from "zod";
import type { Clock } from "../../sandbox/contract/outcome.ts";
import type { ToolDescription } from "../../sandbox/contract/tool-api.ts";
import { LIMITS } from "../base/limits.ts";
import { isTooDeep, name } from "../base/validation.ts";
import { standingRefusal } from "../gate/judge.ts";
import { cancelJob } from "../jobs/cancel.ts";
import { firstMatch } from "../policy/globs.ts";
import type { Job } from "../store/tables/job.ts";
import { mayWrite } from "../tools/tool.ts";
import { GrantError, type Scope, type Service, service } from "./ctx-method.ts";

/** The job and those that led to it. */
function lineOf({ core, job }: Scope): Job[] {
  const line: Job[] = [];
  for (let next: Job | undefined = job; next; next = core.store.jobs.open.get(next.parent ?? ""))
    line.push(next);
  return line;
}

function assertMayCall(scope: Scope, callee: string): void {
  const { core, job, tool } = scope;
  const refuse = (why: string): GrantError =>
    new GrantError("grants.tools", `${job.tool} may not call ${callee}: ${why}`);
  if (!firstMatch(tool.manifest.grants.tools, callee)) throw refuse("it is not granted (grants.tools)");
  const line = lineOf(scope);
  if (line.length > LIMITS.nesting_depth) throw refuse(`calls may be nested ${LIMITS.nesting_depth} deep`);
  const manifest = core.tools.find(callee)?.manifest;
  if (!manifest) return;
  if (mayWrite(manifest) && line.some(({ writes }) => writes))
    throw refuse("both write, and a plan's writes run one at a time");
  if (manifest.effect !== "read" && !manifest.idempotent && line.some(({ idempotent }) => idempotent)) {
    throw refuse("its caller is idempotent, so a retry would repeat it unasked");
  }
}

/** Time that a call spends waiting for a person, or for its turn, is not its caller's. */
async function follow({ core, signal }: Scope, id: string, clock: Clock): Promise<Job> {
  const { store, waiters } = core;
  const cancel = (): void => {
    const stop = (): void => {
      const child = store.jobs.open.get(id);
      if (child) cancelJob(core, child, "The job that made this call has ended.");
    };
    store.commitEventually(stop).catch(() => {});
  };
  setMaxListeners(0, signal);
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  try {
    let child = store.jobs.find(id) as Job;
    if (child.state === "running") child = await waiters.wait(child, { until: "ended or parked" });
    using _paused = child.ended_ms === null ? clock.pause() : undefined;
    return await waiters.wait(store.jobs.find(id) as Job, { until: "ended" });
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

export const TOOL_CALLS: Record<string, Service> = {
  "tools.call": service(
    z.strictObject({ name, input: z.unknown().default({}) }),
    async (scope, { name: tool, input }, clock) => {
      const { core, job } = scope;
      assertMayCall(scope, tool);
      if (isTooDeep(input)) throw new Error(`the input is nested more than ${LIMITS.json_depth} levels deep`);
      // The step's label is inherited, so that a script is no way round the limit on calls in a step.
      const call = { tool, input, parent: job.id, step: job.step_label ?? undefined };
      const { id } = await core.runtime.execute(core.store.plans.get(job.plan), call);
      const { output, error } = await follow(scope, id, clock);
      if (error === null) return JSON.parse(output ?? "null");
      const { code, message } = JSON.parse(error) as { code: string; message: string };
      throw Object.assign(new Error(`${tool}: ${message}`), { code });
    },
  ),

  "tools.list": service(z.strictObject({}), async ({ core, job }): Promise<ToolDescription[]> => {
    await core.upstreams.discovered();
    const plan = core.store.plans.get(job.plan);
    return core.tools.tools
      .filter((tool) => !standingRefusal(core, plan, tool))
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
};
