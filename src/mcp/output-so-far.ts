import { LIMITS } from "../../runtime/base/limits.ts";
import type { JobView, ToolView } from "../../runtime/protocol/shapes.ts";
import type { SessionApi } from "./api.ts";
import { isCommand, plainText } from "./shell-tools.ts";

/** The most reports that are joined. A command makes one for each burst of output. */
const REPORTS = 100;

/** The end of what a job has printed, or else its latest progress, under a heading. Empty if there is none. */
export async function outputSoFar(
  api: SessionApi,
  job: JobView,
  tool: ToolView | undefined,
): Promise<string> {
  const limit = isCommand(tool) ? REPORTS : 1;
  const { events } = await api.call("events.list", { job: job.id, type: "job.progress", limit });
  const latest = events.at(-1);
  if (!latest) return "";
  const age = `${Math.max(0, Math.round((Date.now() - Date.parse(latest.at)) / 1000))} s ago`;
  // A report holds only this much of a longer burst, so a longer text could have gaps.
  const text = events
    .map(({ reason }) => reason ?? "")
    .join("")
    .slice(-LIMITS.log_line_chars);
  const shown = plainText(text).toWellFormed();
  if (isCommand(tool)) return `\n[its latest output, printed ${age}]\n${shown}`;
  const { done, total } = latest.context;
  const count = done === undefined ? "" : `${done}${total === undefined ? "" : ` of ${total}`} `;
  return `\n[its latest progress, reported ${age}]\n${count}${shown}`.trimEnd();
}
