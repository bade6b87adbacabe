// The `toolward_*` tools, with which an agent inspects, rolls back, applies and discards its own plan.
import { count, name } from "../../runtime/base/validation.ts";
import { DIFF_TOOL } from "./diff-tool.ts";
import { type OwnTool, own } from "./own-tool.ts";
import { fits, shortened } from "./pages.ts";
import { APPLIED, doneResult, outcomeOf, ROLLED_BACK, stoppedSince } from "./plan-outcome.ts";
import { errorResult, textResult } from "./results.ts";

const RECENT_CHECKPOINTS = 50;
const DISCARDED = "The plan has ended. Further work goes into a new plan.";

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

    toolward_rollback: own(
      {
        description:
          "Restores your staged files to a checkpoint: the state before one of your writing calls. Without a checkpoint, lists them.",
        readOnly: false,
        input: { checkpoint: name.optional() },
      },
      async (agent, { checkpoint }, request) => {
        const { id } = await agent.plan();
        if (checkpoint === undefined) {
          const { checkpoints } = await agent.api.call("plan.checkpoints", { id });
          const lines = checkpoints
            .slice(-RECENT_CHECKPOINTS)
            .map((it) => `${it.id}: before ${it.tool}, ${it.created_at}`);
          return textResult(
            lines.length > 0
              ? `Checkpoints, oldest first:\n${lines.join("\n")}`
              : "There are no checkpoints: nothing was written.",
          );
        }
        const { approval, stopped_processes } = await agent.api.call("plan.rollback", { id, checkpoint });
        return approval
          ? outcomeOf(agent.api, approval, request)
          : doneResult(agent.api, id, ROLLED_BACK, stopped_processes);
      },
    ),

    toolward_apply: own(
      {
        description:
          "Asks to put your staged changes into the user's files. Call it when the work is done and checked.",
        readOnly: false,
        input: {},
      },
      async (agent, _, request) => {
        const { id, state } = await agent.plan();
        const isEmpty = state === "open" && (await agent.api.call("plan.diff", { id })).file_count === 0;
        if (isEmpty)
          return textResult(
            "Nothing is staged: any earlier changes have been applied or discarded. If you need the disk space of their old versions, call toolward_discard.",
          );
        const { approval, stopped_processes } = await agent.api.call("plan.apply", { id });
        return approval
          ? outcomeOf(agent.api, approval, request)
          : doneResult(agent.api, id, APPLIED, stopped_processes);
      },
    ),

    toolward_discard: own(
      {
        description:
          "Ends a plan that has nothing staged and starts a new one, to free its disk space. Its checkpoints and pending calls are lost.",
        readOnly: false,
        input: {},
      },
      async (agent, _, request) => {
        const { id, state, spent, guardrails } = await agent.plan();
        // A discard does not pass the gate, so it must not get round a pause, or an approval for a rollback.
        if (state !== "open") return errorResult(`The operator has ${state} this plan.`);
        const { file_count, digest } = await agent.api.call("plan.diff", { id });
        if (file_count > 0) {
          const [first] = (await agent.api.call("plan.checkpoints", { id })).checkpoints;
          return errorResult(
            `Changes are staged. Keep them with toolward_apply, which also frees the space. Or drop them with toolward_rollback {"checkpoint": "${first?.id}"}, and call this again.`,
          );
        }
        const began_at = new Date().toISOString();
        // A new plan starts its limits afresh. Where that gains the agent something, the gate decides, on an empty apply.
        const { approval } =
          spent > 0 || guardrails.max_steps !== null || guardrails.max_wall_clock_s !== null
            ? await agent.api.call("plan.apply", { id, digest })
            : await agent.api.call("plan.discard", { id }).then(() => ({ approval: undefined }));
        return approval
          ? outcomeOf(agent.api, approval, request)
          : doneResult(agent.api, id, DISCARDED, await stoppedSince(agent.api, id, began_at));
      },
    ),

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
      (agent, { job, offset }) => agent.jobs.page(job, offset),
    ),
  }),
);
