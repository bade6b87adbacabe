// The steps whose changes a rollback takes back, and those that it brings back.
import { eachPaced } from "../../../sandbox/base/paced.ts";
import { LIMITS } from "../../base/limits.ts";
import type { RollbackPreview, StoryRow } from "../../protocol/story.ts";
import type { Store } from "../../store/store.ts";
import type { Plan } from "../../store/tables/plans.ts";
import type { RevisionSummary } from "../../store/tables/story.ts";
import { StoryRows } from "./rows.ts";

type Direction = "taken_back" | "brought_back";

/** The first revision of each step, newest first. A wrapped client's step can have several. */
export async function stepsCrossed(
  store: Store,
  plan: Plan,
  target: number,
): Promise<Record<Direction, RevisionSummary[]>> {
  const { lineage, isInEffect } = new StoryRows(store, plan);
  const willBeInEffect = lineage.ancestorsOf(target);
  const steps = { taken_back: [] as RevisionSummary[], brought_back: [] as RevisionSummary[] };
  function* sinceTheyParted(): Generator<RevisionSummary> {
    for (const summary of store.story.summariesThrough(plan.id)) {
      if (isInEffect(summary.revision) && willBeInEffect(summary.revision)) return;
      yield summary;
    }
  }
  await eachPaced(sinceTheyParted(), (summary) => {
    const { revision, same_as, job } = summary;
    if (same_as !== null || isInEffect(revision) === willBeInEffect(revision)) return;
    const list = isInEffect(revision) ? steps.taken_back : steps.brought_back;
    if (job !== null && list.at(-1)?.job === job) list.pop();
    list.push(summary);
  });
  return steps;
}

export async function describeSteps(
  store: Store,
  plan: Plan,
  target: number,
): Promise<Pick<RollbackPreview, Direction>> {
  const story = new StoryRows(store, plan);
  function rowOf({ seq, cause, job }: RevisionSummary): StoryRow | undefined {
    // A wrapped client's job ends before its writes, so its row lies further back.
    const isOwn = (event: { seq: number; type: string; job: string | null }): boolean =>
      cause !== "agent" || (event.type === "job.succeeded" && event.job === job);
    for (const events of store.story.events(plan.id, { after: 0, through: seq }, "DESC")) {
      const event = events.find(isOwn);
      if (event) return story.of(event);
    }
    return undefined;
  }
  const described = async (steps: RevisionSummary[]): Promise<RollbackPreview[Direction]> => {
    const listed: StoryRow[] = [];
    await eachPaced(steps.slice(0, LIMITS.rollback_listed).reverse(), (step) =>
      listed.push(...[rowOf(step) ?? []].flat()),
    );
    return { count: steps.length, listed };
  };
  const { taken_back, brought_back } = await stepsCrossed(store, plan, target);
  return { taken_back: await described(taken_back), brought_back: await described(brought_back) };
}

/** Whether the plan has taken a step since a revision. A background process that writes on is no step. */
export function hasStepsAfter(store: Store, plan: Plan, seen: number): boolean {
  let later: RevisionSummary | undefined;
  for (const summary of store.story.summariesThrough(plan.id)) {
    if (later?.cause === "agent" && later.job !== summary.job) return true;
    if (summary.revision <= seen) return false;
    if (summary.cause !== "background" && summary.cause !== "agent") return true;
    later = summary;
  }
  return later?.cause === "agent";
}
