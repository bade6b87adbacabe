// One page of a plan's story.
import { pacer } from "../../../sandbox/base/pacer.ts";
import { LIMITS } from "../../base/limits.ts";
import { costToMicros, toUsd } from "../../base/money.ts";
import type { Result, ValidParams } from "../../protocol/methods.ts";
import { PROBLEM_EVENTS, type StoryFilter, type StoryRow, TRANSFER_EVENTS } from "../../protocol/story.ts";
import type { Store } from "../../store/store.ts";
import type { Plan } from "../../store/tables/plans.ts";
import { StoryRows } from "./rows.ts";

type Query = Omit<ValidParams<"plan.story">, "id">;

const isOneOf = (types: readonly string[], { type }: StoryRow): boolean => types.includes(type);

const FILTERS: Record<StoryFilter, (row: StoryRow) => boolean> = {
  steps: () => true,
  all: () => true,
  changes: (row) => row.revision !== undefined || isOneOf(["plan.created", ...TRANSFER_EVENTS], row),
  problems: (row) =>
    isOneOf(PROBLEM_EVENTS, row) ||
    ["failed", "denied", "cancelled", "unknown"].includes(row.state ?? "") ||
    // A process that Toolward stopped has a reason, and its exit code is no fault of its own.
    (Boolean(row.exit_code) && row.reason === undefined),
};

function matcherOf({ show, text = "" }: Query): (row: StoryRow) => boolean {
  const wanted = text.trim().toLowerCase();
  const textsOf = (row: StoryRow) => [
    row.id,
    row.tool,
    row.subject,
    row.step,
    row.reason,
    ...(row.files?.listed.map((it) => it.path) ?? []),
  ];
  return (row) =>
    FILTERS[show](row) && (wanted === "" || textsOf(row).some((it) => it?.toLowerCase().includes(wanted)));
}

/** Adds each run of requests to models to the row that it led to. A run at the end is a row of its own. */
function withModelsFolded(rows: StoryRow[], isFolded: (row: StoryRow) => boolean): StoryRow[] {
  const folded: StoryRow[] = [];
  let [requests, micros] = [0, 0];
  const taken = (): StoryRow["models"] => {
    const models = requests > 0 ? { requests, cost: toUsd(micros) } : undefined;
    [requests, micros] = [0, 0];
    return models;
  };
  for (const row of rows) {
    if (isFolded(row)) [requests, micros] = [requests + 1, micros + costToMicros(row.cost)];
    else folded.push({ ...row, models: taken() });
  }
  const last = rows.at(-1);
  if (last && requests > 0)
    folded.push({ id: `models_${last.id}`, type: "model_requests", at: last.at, cost: 0, models: taken() });
  return folded;
}

export async function storyPage(store: Store, plan: Plan, query: Query): Promise<Result<"plan.story">> {
  const { after, before, limit, show, text } = query;
  const story = new StoryRows(store, plan);
  const matches = matcherOf(query);
  const foldsModels = show === "steps" && !text?.trim();
  const isFolded = (row: StoryRow): boolean =>
    foldsModels && row.is_model_request === true && row.state === "succeeded";
  const head = store.audit.head.seq;
  const open = store.jobs.open.where((job) => job.plan === plan.id);
  const isForward = after !== undefined;
  const range = { after: after ?? 0, through: Math.min(head, (before ?? Infinity) - 1) };

  const pace = pacer();
  const rows: StoryRow[] = [];
  let [shown, read, bytes] = [0, 0, 0];
  /** Resolves with the first event that is left for another page, if there is one. */
  async function gather(): Promise<number | undefined> {
    for (const events of store.story.events(plan.id, range, isForward ? "ASC" : "DESC")) {
      for (const event of events) {
        if (++read > LIMITS.story_searched_rows || bytes > LIMITS.page_bytes / 2) return event.seq;
        const row = story.of(event);
        await pace();
        if (!row || !matches(row)) continue;
        // Folded requests stay on the page of the row that follows them.
        if (shown === limit && (isForward || !isFolded(row))) return event.seq;
        rows.push(row);
        if (isFolded(row)) continue;
        shown++;
        bytes += JSON.stringify(row).length;
      }
      await pace();
    }
    return undefined;
  }
  const left = await gather();

  const hasRowsIn = (first: number, last: number): boolean => {
    for (const events of store.story.events(plan.id, { after: first - 1, through: last }, "ASC"))
      if (events.length > 0) return true;
    return false;
  };
  const later =
    isForward && left !== undefined
      ? left - 1
      : hasRowsIn(range.through + 1, head)
        ? range.through
        : undefined;
  const earlier =
    !isForward && left !== undefined ? left + 1 : hasRowsIn(1, range.after) ? range.after + 1 : undefined;

  const openRows: StoryRow[] = [];
  for (const { id } of later === undefined ? open.toSorted((a, b) => a.created_ms - b.created_ms) : []) {
    const job = store.jobs.findAbridged(id);
    const row = job && story.ofJob(job);
    if (row && matches(row)) openRows.push(row);
    await pace();
  }
  return {
    rows: withModelsFolded(isForward ? rows : rows.reverse(), isFolded),
    earlier,
    later,
    open_jobs: { count: openRows.length, listed: openRows.slice(0, limit) },
    is_pruned: store.audit.prunedThrough({ plan: plan.id }) > 0,
  };
}
