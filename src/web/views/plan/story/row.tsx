import { ChevronRight } from "lucide-preact";
import type { PlanView } from "../../../../../runtime/protocol/shapes.ts";
import type { StoryRow } from "../../../../../runtime/protocol/story.ts";
import { isRefusal, outcomeOf, reasonOf } from "../../../../text/story.ts";
import { hrefOf, param, setParams } from "../../../address.ts";
import { clock, counted, duration, money } from "../../../format.ts";
import { WhyLink } from "../../../parts/refusals.tsx";
import { Line, Text } from "../../../parts/text.tsx";
import { JobChanges } from "../../../review/job-changes.tsx";
import { ProcessOutput } from "../process-output.tsx";
import { JobDetail } from "./job-detail.tsx";
import { RollBack } from "./roll-back.tsx";
import { FileNames, RowOutcome, RowTitle } from "./row-parts.tsx";

const NAMED_FILES = 4;

interface RowProps {
  plan: PlanView;
  row: StoryRow;
}

function notesOn(row: StoryRow, isCallerListed: boolean): string {
  const { type, parent, step, attempts = 0, models } = row;
  return [
    parent && !isCallerListed && "called by another job",
    step,
    attempts > 1 && `${attempts} attempts`,
    models &&
      type !== "model_requests" &&
      `after ${counted(models.requests, "model request")} for ${money(models.cost)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function Row({ plan, row, isCallerListed }: RowProps & { isCallerListed: boolean }) {
  const { id, type, files, taken_back, duration_ms } = row;
  const reason = reasonOf(row);
  const notes = notesOn(row, isCallerListed);
  const cost = type === "model_requests" ? (row.models?.cost ?? 0) : row.cost;
  const canOpen = Boolean(type === "job" || reason || files?.count || row.process);
  const isOpen = canOpen && param("open") === id;
  const summary = (
    <>
      {canOpen ? <ChevronRight size={14} /> : <span class="step-dot" />}
      <span class="step-text">
        <RowTitle row={row} />
        {files && files.count > 0 && <FileNames files={files} most={NAMED_FILES} />}
        {reason && !isOpen && (
          <small class="step-reason">
            <Line text={reason} />
          </small>
        )}
        {notes && (
          <small>
            <Line text={notes} />
          </small>
        )}
      </span>
      <span class="step-badges">
        {taken_back && (
          <span class="badge warn">{type === "plan.rolled_back" ? "undone" : "taken back"}</span>
        )}
        <RowOutcome row={row} />
      </span>
      <small class="step-cost">{cost > 0 && money(cost)}</small>
      <small class="step-took">
        {duration_ms !== undefined && !row.is_run_by_agent && duration(duration_ms)}
      </small>
      <small class="step-time">{clock(row.at)}</small>
    </>
  );
  const kinds = [
    taken_back && "is-taken-back",
    outcomeOf(row)?.tone === "bad" && "is-bad",
    type === "plan.rolled_back" && "is-rollback",
  ];
  return (
    <>
      <div class={["step", ...kinds].filter(Boolean).join(" ")}>
        {canOpen ? (
          <button
            type="button"
            class="step-head"
            aria-expanded={isOpen}
            onClick={() => setParams({ open: isOpen ? undefined : id })}
          >
            {summary}
          </button>
        ) : (
          <div class="step-head">{summary}</div>
        )}
        <div class="step-actions">
          {isRefusal(row) &&
            (type === "job" ? <WhyLink job={id} /> : <WhyLink event={Number(id.replace("event_", ""))} />)}
          {row.state === "awaiting_approval" && <a href={hrefOf("inbox")}>Decide</a>}
          <RollBack plan={plan.id} row={row} />
        </div>
      </div>
      {isOpen && <RowDetail plan={plan} row={row} />}
    </>
  );
}

function RowDetail({ plan, row }: RowProps) {
  const { id, type, files, revision, process } = row;
  const isJob = type === "job";
  const hasChanges = revision !== undefined && files?.count !== 0;
  const isLive = plan.ended_at === null;
  return (
    <div class="step-detail stack">
      {!isJob && row.reason && (
        <p>
          <Text text={row.reason} />
        </p>
      )}
      {row.is_run_by_agent && row.state === "succeeded" && (
        <p class="muted">
          The agent ran this tool itself once it was allowed, so its output and exit code are not recorded.
        </p>
      )}
      {hasChanges && isLive && (
        <JobChanges key={revision} plan={plan.id} {...(isJob ? { job: id } : { revision })} />
      )}
      {hasChanges && !isLive && files && (
        <div>
          <FileNames files={files} />
          <p class="muted">The lines that one step changed are kept only while its plan is open.</p>
        </div>
      )}
      {process && isLive && (row.tool === "shell.start" || !isJob) && <ProcessOutput id={process} />}
      {isJob && <JobDetail id={id} />}
    </div>
  );
}
