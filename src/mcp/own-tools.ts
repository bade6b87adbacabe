// The `toolward_*` tools, with which an agent inspects and steers its own plan and calls.
import { count, name } from "../../runtime/base/validation.ts";
import { DIFF_TOOL } from "./diff-tool.ts";
import { type OwnTool, own } from "./own-tool.ts";
import { fits, shortened } from "./pages.ts";
import { outcomeOf } from "./plan-outcome.ts";
import { PLAN_TOOLS } from "./plan-tools.ts";
import { errorResult, textResult } from "./results.ts";

export const OWN_TOOLS = new Map<string, OwnTool>(
  Object.entries({
    toolward_status: own(
      {
        description: "Shows your budget in US dollars, your limits, and how many files you have staged.",
        readOnly: true,
        input: {},
      },
      async (agent) => {
        const [{ spent, held, max_cost }, plan] = await Promise.all([
          agent.api.call("session.get", {}),
          agent.plan(),
        ]);
        const { id, state, phase, profile, guardrails, steps, changed_files, workspace } = plan;
        const left = max_cost === null ? null : Math.max(0, Number((max_cost - spent - held).toFixed(6)));
        const status = {
          budget: { max_cost, spent, held, left },
          plan: {
            id,
            state,
            phase,
            profile: profile.name,
            guardrails,
            steps,
            spent: plan.spent,
            changed_files,
            workspace,
          },
        };
        const text = JSON.stringify(status);
        const whole = { ...textResult(text), structuredContent: status };
        return fits(whole) ? whole : shortened(text, textResult);
      },
    ),

    toolward_diff: DIFF_TOOL,
    ...PLAN_TOOLS,

    toolward_wait: own(
      {
        description:
          "Waits a while for something that was pending, and gives its result, or a running command's output so far.",
        readOnly: true,
        input: { id: name },
      },
      async (agent, { id }, request) =>
        // Cancelling `toolward_wait` must not cancel the job, so any abort counts as a lost connection.
        id.startsWith("apr_")
          ? outcomeOf(agent.api, id, request)
          : agent.jobs.follow(await agent.api.call("job.get", { id }), {
              ...request,
              abortKind: () => request.abortKind() && "gone",
            }),
    ),

    toolward_cancel: own(
      {
        description: "Cancels a call that is pending, such as a command that takes too long.",
        readOnly: false,
        input: { id: name },
      },
      async (agent, { id }, request) => {
        if (id.startsWith("apr_"))
          return errorResult("Only the user can withdraw a request to apply or roll back, by denying it.");
        if (id.startsWith("prc_"))
          return errorResult("That is a background process. End it with shell_stop.");
        return agent.jobs.cancel(id, request);
      },
    ),

    toolward_result: own(
      {
        description:
          "Gives another page of a result that was too long. The last line of a page has the input for the next.",
        readOnly: true,
        input: { job: name, offset: count },
      },
      (agent, { job, offset }, request) => agent.jobs.page(job, offset, request),
    ),
  }),
);
