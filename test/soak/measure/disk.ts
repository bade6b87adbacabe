// What the daemon keeps on disk, by part.
import { execFile } from "node:child_process";
import { join } from "node:path";
import Database from "better-sqlite3";

/** The first that fits a path in the soak's folder names its part. */
const PARTS = [
  [/^home\/(stages|undo|package-caches|clients|mcp-sessions|pipes|jails)$/, "made_at_first_use"],
  [/^home\/toolward\.db/, "database"],
  [/^home\/stages\//, "stages"],
  [/^home\/undo\//, "undo"],
  [/^home\/(package-caches|clients)\//, "workspace_data"],
  [/^home\/mcp-sessions\//, "mcp_sessions"],
  [/^home\//, "other_home"],
  [/^tmp\//, "temporary"],
  [/^cache\//, "cache"],
  [/^user\//, "user_home"],
];

/** A prune leaves rows in these. Any other table must be empty once all plans have ended and the log is pruned. */
const KEPT_TABLES = [
  // Settings, and the daemon's own places in the log.
  "settings profiles secrets mcp_tools readers log_anchor job_census sqlite_sequence",
  // Sessions and plans, and the sums that reports are made from.
  "sessions plans snapshots projects pruned_owners event_blocks applies",
  "spend track_records activity model_usage model_activity",
  // What a session keeps until it is revoked: its idempotency keys, and the versions of the files that it has read.
  "calls outcomes job_blocks emptied_jobs seen_files",
].flatMap((names) => names.split(" "));

/** For each part, `_paths` and `_mb`. Empty files and folders are paths too. */
export async function measureDisk(folder) {
  const args = ["home", "tmp", "cache", "user", "-mindepth", "1", "-printf", "%k %p\\0"];
  // It complains of files that vanish meanwhile, and of an overlay's closed work folder, and goes on.
  const listing = await new Promise((resolve) =>
    execFile("find", args, { cwd: folder, maxBuffer: 2 ** 28 }, (_, stdout) => resolve(stdout)),
  );
  const sample = Object.fromEntries(
    PARTS.flatMap(([, part]) => [
      [`${part}_paths`, 0],
      [`${part}_mb`, 0],
    ]),
  );
  for (const [, kb, path] of listing.matchAll(/(\d+) ([^\0]*)\0/g)) {
    const [, part] = PARTS.find(([pattern]) => pattern.test(path));
    sample[`${part}_paths`]++;
    sample[`${part}_mb`] += kb / 1024;
  }
  return sample;
}

/** Call it straight after a prune. */
export function measureDatabase(home) {
  const db = new Database(join(home, "toolward.db"), { readonly: true });
  try {
    const pragma = (name) => db.pragma(name, { simple: true });
    const count = (rows) => db.prepare(`SELECT count(*) FROM ${rows}`).pluck().get();
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
    const leftRows = tables
      .filter((name) => !KEPT_TABLES.includes(name))
      .map((name) => [name, count(name === "events" ? "events WHERE type != 'audit.pruned'" : name)]);
    leftRows.push(["calls", count("calls") - count("emptied_jobs")]);
    return {
      database_used_mb: ((pragma("page_count") - pragma("freelist_count")) * pragma("page_size")) / 2 ** 20,
      left_rows: leftRows.reduce((total, [, rows]) => total + rows, 0),
      left_tables: leftRows.filter(([, rows]) => rows > 0).map(([name]) => name),
      plans: count("plans"),
      kept_keys: count("emptied_jobs"),
    };
  } finally {
    db.close();
  }
}
