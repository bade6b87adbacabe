import { expect, test } from "vitest";
import { fieldsOffLevel, LEVELS, missedLevels } from "./levels.ts";

const FIRST = {
  ...{ daemon_rss_mb: 200, heap_mb: 60, daemon_descriptors: 30, pipe_ends: 52, daemon_threads: 12 },
  ...{ child_objects: 1, socket_objects: 5, signal_objects: 9 },
  ...{ processes: 1, zombies: 0, orphans: 0, others_rss_mb: 70, others_descriptors: 20, others_threads: 9 },
  ...{ mounts: 0, stages_paths: 0, undo_paths: 0, temporary_paths: 0, user_home_paths: 1 },
  ...{ other_home_paths: 10, other_home_mb: 0.04, cache_mb: 3, workspace_data_mb: 0.5, left_rows: 0 },
  ...{ mcp_sessions_paths: 6, stdio_sessions: 2, database_used_mb: 1, plans: 100, kept_keys: 1000 },
};
const NOISE = { daemon_rss_mb: 20, heap_mb: 2, others_rss_mb: 10, cache_mb: 1 };
const LEAKS = {
  ...{ daemon_rss_mb: 64, heap_mb: 20, others_rss_mb: 40, cache_mb: 3 },
  ...{ child_objects: 11, socket_objects: 11, signal_objects: 11 },
};

const grown = (by) => ({
  ...FIRST,
  ...Object.fromEntries(Object.entries(by).map(([key, more]) => [key, FIRST[key] + more])),
});

test("a rest is level if it is like the first, or below it, or differs by the noise of memory", () => {
  expect(missedLevels([FIRST, FIRST, grown(NOISE), grown({ daemon_threads: -1, heap_mb: -20 })])).toEqual([]);
});

test.each(Object.keys(LEVELS))("a leak of %s is found, and nothing else is blamed", (field) => {
  expect(fieldsOffLevel(FIRST, grown({ [field]: LEAKS[field] ?? 1 }))).toEqual([field]);
});

test("what must be gone is missed at the first rest too, and a later rest does not make up for an earlier one", () => {
  expect(missedLevels([grown({ mounts: 2 }), grown({ daemon_descriptors: 1 }), FIRST])).toEqual([
    "Rest 1: mounts is 2, and may be 0.",
    "Rest 2: daemon_descriptors is 31, and may be 30.",
  ]);
});

test("what is meant to grow may do so only with the work that was done", () => {
  const work = { plans: 128, kept_keys: 1024, stdio_sessions: 5 };
  expect(fieldsOffLevel(FIRST, grown({ ...work, database_used_mb: 1, mcp_sessions_paths: 10 }))).toEqual([]);
  expect(fieldsOffLevel(FIRST, grown({ ...work, database_used_mb: 3, mcp_sessions_paths: 11 }))).toEqual([
    "mcp_sessions_paths",
    "database_used_mb",
  ]);
});

test("a field that was not measured is not level", () => {
  expect(fieldsOffLevel(FIRST, { ...FIRST, zombies: undefined, heap_mb: Number.NaN })).toEqual([
    "heap_mb",
    "zombies",
  ]);
});
