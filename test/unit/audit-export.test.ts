import { expect, test } from "vitest";
import { LIMITS } from "../../runtime/base/limits.ts";
import { exportOf } from "../../src/web/views/audit/export.ts";

/** Answers as `audit.search` does for a log of this many events. */
const logOf =
  (length) =>
  async ({ cursor = length + 1, limit }) => {
    const events = Array.from({ length: Math.min(limit, cursor - 1) }, (_, at) => ({ seq: cursor - 1 - at }));
    return { events, next_cursor: events.at(-1)?.seq > 1 ? events.at(-1).seq : undefined };
  };

test("an export holds the latest events, oldest first, and says whether it is cut", async () => {
  const most = LIMITS.exported_events;
  for (const length of [0, most, most + 1]) {
    const { parts, count, isCut } = await exportOf(logOf(length), {});
    const lines = (await new Blob(parts).text()).split("\n").slice(0, -1);
    expect({ count, isCut }).toEqual({ count: Math.min(length, most), isCut: length > most });
    expect(lines.length).toBe(count);
    expect(lines.findIndex((line, at) => line !== `{"seq":${length - count + at + 1}}`)).toBe(-1);
  }
});
