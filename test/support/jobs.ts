// Jobs that stay in flight for exactly as long as a test wants.
import { until } from "./daemon.ts";
import { scratch, writeFiles } from "./system.ts";

/** A tool that logs "ran", reports `usd`, and returns its input once the workspace holds the file `until`. */
export function latched(manifest = {}) {
  const code = `export async function execute(input, ctx) {
    if (input.usd !== undefined) ctx.cost(input.usd);
    ctx.log("ran");
    while (input.until && !(await ctx.fs.stat(input.until).catch(() => false))) {
      ctx.signal.throwIfAborted();
      await new Promise((resolve) => setTimeout(resolve, 25));
    }
    return input;
  }`;
  return { code, grants: { workspace: "read" }, limits: { timeout_ms: 60_000 }, ...manifest };
}

/** An agent that can `begin` a latched job without waiting for it, and `release` it. */
export async function latchAgent(daemon, options = {}) {
  const workspace = scratch();
  const agent = await daemon.agent({ workspace, ...options });
  return {
    ...agent,
    begin: (tool, input = {}, more = {}) =>
      agent.submit(tool, { until: "go", ...input }, { wait_ms: 0, ...more }),
    release: (latch = "go") => writeFiles(workspace, { [latch]: "" }),
  };
}

/** A profile without a breaker, for agents that are refused many times in a row. */
export const NO_BREAKER = { guards: { max_consecutive_failures: null } };

export const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

/** How often a job's tool has logged that it ran. */
export const runsOf = async (daemon, job) => (await daemon.events({ job: job.id, type: "job.log" })).length;

export const untilRunning = (daemon, ...jobs) =>
  Promise.all(jobs.map((job) => until(() => runsOf(daemon, job), `${job.id} runs`)));

/** The events of these types, oldest first. */
export async function eventsOfType(daemon, types, filters = {}) {
  return (await daemon.events(filters)).filter(({ type }) => types.includes(type));
}
