// What "back to level" means. Each level gives the most that a later rest may show, from the first rest.

const none = () => 0;
const firstPlus = (allowance) => (first) => first + allowance;
const same = firstPlus(0);

/** The daemon makes pipes ahead, 24 at a time, and may then have two of the last batch left. */
const SPARE_PIPE_ENDS = 2 * (24 + 2);
/** Hosts that have ended stay in their pool until the next is needed. */
const LINGERING_OBJECTS = 10;
/** Bounded caches still fill after the warm-up: the output of ended programs, sessions at /mcp, rows and compiled code. */
const FILLING_CACHES_MB = 16;
const DATABASE_MB_PER_PLAN = 8 / 1024;
const DATABASE_MB_PER_KEY = 1 / 1024;
const FILES_PER_STDIO_SESSION = 2;

/** By a sample's field: its title, and its most. That gets the field at the first rest, and how much any field has grown since. */
export const LEVELS = {
  daemon_rss_mb: ["Daemon: resident memory, MB", firstPlus(48)],
  heap_mb: ["Daemon: live heap and buffers, MB", firstPlus(FILLING_CACHES_MB)],
  child_objects: ["… objects for child processes", firstPlus(LINGERING_OBJECTS)],
  socket_objects: ["… objects for sockets", firstPlus(LINGERING_OBJECTS)],
  signal_objects: ["… objects for combined abort signals", firstPlus(LINGERING_OBJECTS)],
  daemon_descriptors: ["Daemon: descriptors", same],
  pipe_ends: ["… and the ends of pipes for commands", () => SPARE_PIPE_ENDS],
  daemon_threads: ["Daemon: threads", same],
  processes: ["Descendants", same],
  zombies: ["… that are zombies", none],
  orphans: ["… that are orphans", none],
  others_rss_mb: ["… their resident memory, MB", firstPlus(32)],
  others_descriptors: ["… their descriptors", same],
  others_threads: ["… their threads", same],
  mounts: ["Mounts, in all namespaces", none],
  stages_paths: ["Paths in `stages/`", none],
  undo_paths: ["Paths in `undo/`", none],
  other_home_paths: ["Other paths in the home", same],
  other_home_mb: ["… their size, MB", firstPlus(0.1)],
  temporary_paths: ["Paths in the temporary folder", none],
  user_home_paths: ["Paths in the user's home folder", same],
  cache_mb: ["The cache folder, MB", firstPlus(2)],
  workspace_data_mb: ["`package-caches/` and `clients/`, MB", firstPlus(0.5)],
  left_rows: ["Rows that a prune should have removed", none],
  mcp_sessions_paths: [
    "Grows: paths in `mcp-sessions/`",
    (first, growthOf) => first + FILES_PER_STDIO_SESSION * growthOf("stdio_sessions"),
  ],
  database_used_mb: [
    "Grows: the database after a prune, MB",
    (first, growthOf) =>
      first + DATABASE_MB_PER_PLAN * growthOf("plans") + DATABASE_MB_PER_KEY * growthOf("kept_keys"),
  ],
};

export const mostOf = (field, first, rest) => LEVELS[field][1](first[field], (it) => rest[it] - first[it]);

/** A field that was not measured is not level. */
export const fieldsOffLevel = (first, rest) =>
  Object.keys(LEVELS).filter((field) => !(rest[field] <= mostOf(field, first, rest)));

export const shown = (value) =>
  value?.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 }) ?? "";

/** One line for each level that some rest has missed. */
export const missedLevels = (rests) =>
  rests.flatMap((rest, index) =>
    fieldsOffLevel(rests[0], rest).map(
      (field) =>
        `Rest ${index + 1}: ${field} is ${shown(rest[field])}, and may be ${shown(mostOf(field, rests[0], rest))}.`,
    ),
  );
