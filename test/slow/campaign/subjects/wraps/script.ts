// The server that hands a wrapped agent its steps, and notes what the agent reports of each.
import { setTimeout as sleep } from "node:timers/promises";
import { processesWith } from "../../driver/leftovers.ts";
import { serveJson } from "../../driver/servers.ts";
import { KEY } from "../models/provider.ts";
import { enterRequest, noteAnswer } from "../models/requests.ts";

export const FILES = ["old", "new", "other"];

/**
 * A step is a request to the model, or a write with a `tool` of the agent's own. The profile refuses `Banned`, and
 * asks about `Deploy`. Then the operator gives the `decision`, or leaves the hook waiting if there is none, and stops the agent after `patience_ms`.
 */
export const STEPS = [
  [12, { tool: "Write" }],
  [2, { tool: "Banned" }],
  [2, { tool: "Deploy", decision: "approve" }],
  [1, { tool: "Deploy", decision: "deny" }],
  [4, { api: "openai", provider: "answers" }],
];
export const UNANSWERED = { tool: "Deploy", patience_ms: 500 };

/** Serves the run that was last given to `begin`, whose address is its own. */
export async function startScript(world, marker) {
  const { record, moments, fail } = world;
  const part = record.wraps;
  let run = {};

  function note(report) {
    const { step, request } = run;
    if (request) return noteAnswer(request, report);
    if (!step)
      return part.starts.push({
        hasKey: report.heard.includes(KEY),
        processes: processesWith(marker).length,
      });
    Object.assign(step, { wrote: report.wrote, reported_ms: Date.now() });
    if (report.wrote) moments.emit("a wrapped agent's write");
  }

  function next() {
    const { plan, random, steps } = run;
    const kind = steps.shift();
    [run.step, run.request] = [undefined, undefined];
    if (!kind) return null;
    if (kind.provider) {
      const { request, body } = enterRequest(part, plan, random, kind);
      run.request = request;
      return { body };
    }
    run.step = { ...kind, plan: plan.id, tag: random.tag(), file: random.pick(FILES), at_ms: Date.now() };
    part.steps.push(run.step);
    return run.step;
  }

  async function onRequest(report, { url }, response) {
    const own = run;
    if (url !== own.path) return response.destroy();
    note(report);
    await sleep(own.random.int(0, 100));
    if (own !== run) return response.destroy();
    const step = next();
    response.end(JSON.stringify(step));
    if (!step) moments.emit("a wrapped agent's end", 60);
  }

  const server = await serveJson(onRequest, fail);
  let runs = 0;
  return {
    ...server,
    /** Returns the run, whose `step` is the write under way, and whose `url` the agent is to be started with. */
    begin(plan, random, steps) {
      const path = `/${++runs}`;
      run = { plan, random, steps, path, url: `http://${server.host}${path}` };
      return run;
    },
  };
}
