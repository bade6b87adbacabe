import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { Result } from "../../client/index.ts";
import { Home } from "../../home.ts";
import { counted } from "../../text/counted.ts";
import { pastTime } from "../arguments.ts";
import { ask, type JsonFlag, present, query } from "../query.ts";

const DEFAULT_AGE = "30d";
const VERIFY_FIRST = "A head that you saved among those events could no longer be checked: verify it first.";
const SAVE_ANEW = "A head that you saved among those events can no longer be checked. Save this one:";

function timeAgo(text: string): string {
  // A user who means six months by `6m` would remove nearly everything, for good.
  if (/^[\d.]+m$/.test(text))
    throw new InvalidArgumentError(
      "An m could mean minutes or months: give hours, days or weeks, such as 1h or 180d.",
    );
  return pastTime(text);
}

export function addUpkeepCommands(program: Command): void {
  query(program, "backup <dir>", "copy the home into a new folder, whether or not the daemon runs").action(
    backup,
  );
  query(program, "prune", "remove old events, jobs and approvals, and keep the totals")
    .option("--older-than <span>", `such as 12h or 8w; default: ${DEFAULT_AGE}`, timeAgo)
    .option("--dry-run", "only say what would be removed")
    .action(({ olderThan = timeAgo(DEFAULT_AGE), dryRun = false, json }) =>
      ask("audit.prune", { before: olderThan, dry_run: dryRun }, { json }, (found) =>
        renderPrune(found, dryRun),
      ),
    );
}

async function backup(folder: string, flags: JsonFlag): Promise<void> {
  const { backUp } = await import("../../../runtime/upkeep/backup.ts");
  const { expandTilde } = await import("../../../runtime/config/config.ts");
  present(
    await backUp(new Home().path, resolve(expandTilde(folder))),
    flags,
    ({ path, bytes, head }) =>
      `Backed up to ${path}: ${(bytes / 2 ** 20).toFixed(1)} MiB, through event ${head.seq}.\nIt holds the operator's token and the secrets: keep it out of every workspace.\nhead ${head.hash}`,
  );
}

function renderPrune(
  { events, jobs, approvals, head, held_by }: Result<"audit.prune">,
  isDryRun: boolean,
): string {
  const amounts = `${counted(events, "event")}, ${counted(jobs, "job")} and ${counted(approvals, "approval")}`;
  return [
    `${isDryRun ? "Would prune" : "Pruned"} ${amounts}.`,
    ...held_by.map(({ seq, reason }) => `Kept from event ${seq}: ${reason}`),
    ...(events === 0 ? [] : [isDryRun ? VERIFY_FIRST : `${SAVE_ANEW}\nhead ${head.hash}`]),
  ].join("\n");
}
