import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import type { Store } from "../store/store.ts";
import { isUnsafeToRepeat, type Job } from "../store/tables/job.ts";
import type { ToolRegistry } from "../tools/registry.ts";

/** Marks a home as a backup on which no daemon has run yet. */
export const BACKUP_NOTE = "backup.json";
const NAMED_JOBS = 20;

/** A job that was never admitted has no `effect` yet, so its tool's is used. A tool that is not known counts as external. */
function mayRepeatEffect(tools: ToolRegistry, job: Job): boolean {
  const call = job.effect === null ? tools.find(job.tool)?.manifest : job;
  return !call || isUnsafeToRepeat(call);
}

/** At start. A job that waited in a backup may have run since, so none that acts on the world starts unasked. */
export async function noteRestore(
  home: string,
  store: Store,
  tools: ToolRegistry,
  log: Logger,
): Promise<void> {
  const file = join(home, BACKUP_NOTE);
  if (!existsSync(file)) return;
  const { at } = JSON.parse(readFileSync(file, "utf8")) as { at: string };
  const risky = store.jobs.open.where((job) => job.state !== "running" && mayRepeatEffect(tools, job));
  await store.commit((tx) => {
    tx.audit.append("daemon.restored", {}, { context: { backup_at: at } });
    if (risky.length === 0) return;
    const ids =
      risky
        .slice(0, NAMED_JOBS)
        .map(({ id }) => id)
        .join(", ") + (risky.length > NAMED_JOBS ? " and more" : "");
    const reason = `Jobs that waited in this backup may have run since: ${ids}. Cancel those that have, then resume.`;
    tx.settings.setPaused(true);
    tx.audit.append("daemon.paused", {}, { result: "warning", reason });
    tx.afterCommit(() => log.warn(`Paused. ${reason}`));
  });
  rmSync(file);
}
