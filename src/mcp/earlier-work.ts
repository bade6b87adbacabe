import { formatUsd } from "../../runtime/base/money.ts";
import { counted } from "../text/counted.ts";
import type { Agent } from "./agent.ts";

const NAMED_CALLS = 5;
const ELSEWHERE =
  "A different run has left staged changes in another plan. Those are in neither your plan nor the user's files. If your task needs them, tell the user, who finds them with `toolward plan list`.";

/** What a model must know of the work before its client connected. Undefined if there was none. */
export async function earlierWork({ api, jobs, planId, options }: Agent): Promise<string | undefined> {
  if (options.wrapped_plan) return undefined;
  const [{ changed_files, ended_at }, { spent, max_cost }] = await Promise.all([
    api.call("plan.get", { id: planId }),
    api.call("session.get", {}),
  ]);
  const pending = jobs.undelivered.slice(0, NAMED_CALLS);
  const sentences = [
    changed_files > 0 &&
      ended_at === null &&
      `Earlier work is staged, in ${counted(changed_files, "file")}: you go on in its plan, and your tools see it. It may be from another conversation, so look at toolward_diff before you apply.`,
    pending.length > 0 &&
      `Earlier calls are pending: ${pending.join(", ")}. Call toolward_wait or toolward_cancel with each id.`,
    options.has_work_elsewhere && ELSEWHERE,
  ].filter(Boolean);
  if (sentences.length > 0 && spent > 0 && max_cost !== null)
    sentences.push(`${formatUsd(spent)} of your ${formatUsd(max_cost)} is spent.`);
  return sentences.join(" ") || undefined;
}
