import { BaseSequencer } from "vitest/node";

/**
 * The files that take longest. `jail/tasks` is long too, but it needs most of the user's processes, so it must
 * not run beside the two here that start a hundred jails.
 */
const FIRST = [
  "slow/campaign/campaign",
  "daemon/jobs/fair-shares",
  "daemon/limits/processes",
  "slow/interrupted-apply",
  "daemon/files/user-edits",
  "daemon/jobs/lifecycle",
  "daemon/files/large-changes",
  "daemon/files/apply",
  "daemon/jail/git-commits",
  "daemon/docs/examples",
  "daemon/limits/connections",
  "slow/disk",
  "slow/random-operations",
];

/** Starts the long files first, so that no worker is left alone with one at the end. */
export class LongFirst extends BaseSequencer {
  async sort(files) {
    const first = FIRST.flatMap((name) => files.filter((it) => it.moduleId.endsWith(`/${name}.test.ts`)));
    return [...new Set([...first, ...(await super.sort(files))])];
  }
}
