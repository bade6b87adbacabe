// A plan in words, for its heading and for the list of plans.
import type { PlanSummary } from "../../../../runtime/protocol/story.ts";
import { waitsOf } from "../../../text/story.ts";
import { counted } from "../../format.ts";
import { SessionName } from "../../parts/session-name.tsx";
import { Code, Line } from "../../parts/text.tsx";
import { RowOutcome, RowTitle } from "./story/row-parts.tsx";

/** Its project's name or, if it has no project, its session's. */
export const PlanName = ({ plan: { project, session } }: { plan: PlanSummary }) =>
  project === null ? (
    <SessionName id={session} plain />
  ) : (
    <Line text={project.split("/").at(-1) || project} />
  );

/** The state of a plan that has changed files, and what that means for them. */
const FILE_VERBS: Record<PlanSummary["state"], string> = {
  open: "Changes",
  paused: "Changes",
  applied: "Changed",
  undone: "Had changed",
  closed: "Dropped its changes to",
  cancelled: "Dropped its changes to",
  discarded: "Dropped its changes to",
};

export function WhatItDid({ plan }: { plan: PlanSummary }) {
  const { state, changed_files, recent_files, last_job, steps } = plan;
  return (
    <span class="plan-work">
      {changed_files > 0 && (
        <span>
          {FILE_VERBS[state]} {counted(changed_files, "file")}
          {recent_files.length > 0 && <span class="muted">, lately </span>}
          {recent_files.map((path, index) => (
            <span key={path}>
              {index > 0 && ", "}
              <Code text={path} />
            </span>
          ))}
        </span>
      )}
      {plan.is_partly_applied && <span>A part of it is applied</span>}
      {last_job ? (
        <span class="plan-last">
          <small>{counted(steps, "step")}, last</small> <RowTitle row={last_job} />{" "}
          <RowOutcome row={last_job} />
        </span>
      ) : (
        <small>{counted(steps, "step")}</small>
      )}
    </span>
  );
}

/** What the plan waits for or, if it waits for nothing, what it is doing. Nothing for a plan that is idle or has ended. */
export function WhatWaits({ plan }: { plan: PlanSummary }) {
  const { id, session, blocked, ended_at, changed_files, running_jobs, running_processes } = plan;
  const waits = waitsOf(plan);
  if (waits.length > 0 || blocked)
    return (
      <>
        {waits.length > 0 && (
          <a class="state warn" href="#/inbox">
            Decide on {new Intl.ListFormat("en").format(waits)}
          </a>
        )}{" "}
        {blocked && (
          <a class="state bad" href={`#/sessions/${session}`}>
            Stopped by {blocked.by === "cap" ? "a cap" : "too many failures"}
          </a>
        )}
      </>
    );
  if (plan.is_session_paused && ended_at === null)
    return (
      <a class="state warn" href={`#/sessions/${session}`}>
        Its session is paused
      </a>
    );
  const running = [
    running_jobs > 0 && counted(running_jobs, "job"),
    running_processes > 0 && counted(running_processes, "program"),
  ];
  if (running.some(Boolean))
    return <span class="state info">Running {running.filter(Boolean).join(" and ")}</span>;
  return ended_at === null && changed_files > 0 ? (
    <a href={`#/plans/${id}/changes`}>Review its changes</a>
  ) : null;
}
