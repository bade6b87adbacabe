import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Core } from "../core.ts";

/** Marks a home as a backup on which no daemon has run yet. */
export const BACKUP_NOTE = "backup.json";

/** At start. A job that was queued in a backup may have run since, so none that acts on the world starts unasked. */
export async function noteRestore({ home, store, log }: Core): Promise<void> {
  const file = join(home, BACKUP_NOTE);
  if (!existsSync(file)) return;
  const { at } = JSON.parse(readFileSync(file, "utf8")) as { at: string };
  const doubtful = store.jobs.open.where(
    ({ state, effect, idempotent }) => state === "queued" && effect === "external" && !idempotent,
  );
  await store.commit(() => {
    store.audit.append("daemon.restored", {}, { context: { backup_at: at } });
    if (doubtful.length === 0) return;
    const reason =
      "Jobs that were queued in this backup may have run since. Cancel those that have, then resume.";
    store.settings.setPaused(true);
    store.audit.append("daemon.paused", {}, { result: "warning", reason });
    store.afterCommit(() => log.warn(`Paused. ${reason}`));
  });
  rmSync(file);
}
