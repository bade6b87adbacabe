// The `toolward_*` tools with which an agent rolls back, merges, applies and discards its plan.
import { z } from "zod";
import { name } from "../../runtime/base/validation.ts";
import type { DiffView } from "../../runtime/protocol/diffs.ts";
import type { MergeView } from "../../runtime/protocol/revisions.ts";
import { fileList } from "../text/file-list.ts";
import type { SessionApi } from "./api.ts";
import { own } from "./own-tool.ts";
import { fits, shortened } from "./pages.ts";
import {
  appliedText,
  doneResult,
  howToTakeBack,
  outcomeOf,
  rolledBackText,
  stoppedSince,
} from "./plan-outcome.ts";
import { errorResult, textResult } from "./results.ts";

const RECENT_CHECKPOINTS = 50;
const DISCARDED = "The plan has ended. Further work goes into a new plan.";

/** The daemon checks these closely. Their schemas are kept plain, since every model reads them. */
const selection = {
  paths: z.array(z.string()).optional().describe("Only these files or folders."),
  skip_ignored: z.boolean().optional().describe("Leave out what git ignores."),
};

const isEmpty = ({ file_count, branches = [] }: DiffView): boolean => file_count + branches.length === 0;

export const PLAN_TOOLS = {
  toolward_rollback: own(
    {
      description:
        "Restores your staged files to a checkpoint: the state before one of your writing calls. Without a checkpoint, lists them.",
      readOnly: false,
      input: { checkpoint: name.optional() },
    },
    async (agent, { checkpoint }, request) => {
      const { id } = await agent.plan();
      if (checkpoint === undefined) return textResult(await listCheckpoints(agent.api, id));
      const result = await agent.api.call("plan.rollback", { id, checkpoint });
      return result.approval
        ? outcomeOf(agent.api, result.approval, request)
        : doneResult(agent.api, id, rolledBackText(result.checkpoint), result.stopped_processes);
    },
  ),

  toolward_merge: own(
    {
      description: "Merges the user's newer versions of files into your staged ones. Call it on a conflict.",
      readOnly: false,
      input: selection,
    },
    async (agent, chosen) => {
      const { id } = await agent.plan();
      const text = mergedText(await agent.api.call("plan.merge", { id, ...chosen }));
      return fits(textResult(text)) ? textResult(text) : shortened(text, textResult);
    },
  ),

  toolward_apply: own(
    {
      description:
        "Asks to put your staged changes into the user's files. Call it when the work is done and checked.",
      readOnly: false,
      input: {
        ...selection,
        branch: z.string().optional().describe("Commit them on this new git branch instead."),
      },
    },
    async (agent, input, request) => {
      const { id, state, changed_files } = await agent.plan();
      // Only the diff tells of commits and folders, and it is slow for a large plan.
      const mayBeEmpty = state === "open" && changed_files === 0;
      if (mayBeEmpty && isEmpty(await agent.api.call("plan.diff", { id, fold: true })))
        return textResult(
          "Nothing is staged: any earlier changes have been applied or discarded. If you need the disk space of their old versions, call toolward_discard.",
        );
      const result = await agent.api.call("plan.apply", { id, ...input });
      return result.approval
        ? outcomeOf(agent.api, result.approval, request)
        : doneResult(agent.api, id, appliedText(result.applied, result), result.stopped_processes);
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
      const diff = await agent.api.call("plan.diff", { id, fold: true });
      if (!isEmpty(diff))
        return errorResult(
          `Changes are staged. Keep them with toolward_apply, which also frees the space. ${await howToDrop(agent.api, id)}`,
        );
      const began_at = new Date().toISOString();
      // A new plan starts its limits afresh. Where that gains the agent something, the gate decides, on an empty apply.
      const { approval } =
        spent > 0 || guardrails.max_steps !== null || guardrails.max_wall_clock_s !== null
          ? await agent.api.call("plan.apply", { id, digest: diff.digest })
          : await agent.api.call("plan.discard", { id }).then(() => ({ approval: undefined }));
      return approval
        ? outcomeOf(agent.api, approval, request)
        : doneResult(agent.api, id, DISCARDED, await stoppedSince(agent.api, id, began_at));
    },
  ),
};

async function listCheckpoints(api: SessionApi, id: string): Promise<string> {
  const { checkpoints } = await api.call("plan.checkpoints", { id, all: true });
  const lines = checkpoints
    .slice(-RECENT_CHECKPOINTS)
    .map((it) => `${it.id}: before ${it.tool}, ${it.created_at}`);
  return lines.length > 0
    ? `Checkpoints, oldest first:\n${lines.join("\n")}`
    : "There are no checkpoints: nothing was written.";
}

/** After a partial apply, a rollback to the start would stage the reverse of what was applied. */
async function howToDrop(api: SessionApi, id: string): Promise<string> {
  const { events } = await api.call("events.list", { plan: id, type: "plan.partly_applied", limit: 1 });
  if (events.length > 0)
    return `A part is applied, so only the user can drop the rest: toolward plan discard ${id}`;
  const [first] = (await api.call("plan.checkpoints", { id })).checkpoints;
  return `Or drop them with toolward_rollback {"checkpoint": "${first?.id}"}, and call this again.`;
}

function mergedText({ checkpoint, merged, merged_count, unresolved, unresolved_count }: MergeView): string {
  const lines = [
    checkpoint
      ? `The user's changes are merged in. ${howToTakeBack(checkpoint)}`
      : "There was nothing to merge.",
  ];
  if (merged_count > 0)
    lines.push(`Read these again before you change them: ${fileList(merged, merged_count)}`);
  lines.push(
    unresolved_count > 0
      ? `These have conflict markers, from "<<<<<<< plan" to ">>>>>>> workspace". An empty side may mean that the file was deleted. Read each with fs_read, keep what both sides meant, and remove the markers: ${fileList(unresolved, unresolved_count)}`
      : "Check the result, then call toolward_apply.",
  );
  return lines.join("\n");
}
