import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Core } from "../open.ts";
import type { Job } from "../store/tables/job.ts";

/** Marks a home as a backup on which no daemon has run yet. */
export const BACKUP_NOTE = "backup.json";
const NAMED_JOBS = 20;

/** A job that was never admitted has no effect of its own yet, and what is not known is doubted. */
function actsOnce({ tools }: Core, job: Job): boolean {
  const { effect, idempotent } = job.effect === null ? (tools.find(job.tool)?.manifest ?? {}) : job;
  return (effect ?? "external") === "external" && !idempotent;
}

/** At start. A job that waited in a backup may have run since, so none that acts on the world starts unasked. */
export async function noteRestore(core: Core): Promise<void> {
  const { home, store, log } = core;
  const file = join(home, BACKUP_NOTE);
  if (!existsSync(file)) return;
  const { at } = JSON.parse(readFileSync(file, "utf8")) as { at: string };
  const doubtful = store.jobs.open.where((job) => job.state !== "running" && actsOnce(core, job));
  await store.commit(() => {
    store.audit.append("daemon.restored", {}, { context: { backup_at: at } });
    if (doubtful.length === 0) return;
    const ids =
      doubtful
        .slice(0, NAMED_JOBS)
        .map(({ id }) => id)
        .join(", ") + (doubtful.length > NAMED_JOBS ? " and more" : "");
    const reason = `Jobs that waited in this backup may have run since: ${ids}. Cancel those that have, then resume.`;
    store.settings.setPaused(true);
    store.audit.append("daemon.paused", {}, { result: "warning", reason });
    store.afterCommit(() => log.warn(`Paused. ${reason}`));
  });
  rmSync(file);
}
