import { expect, test } from "vitest";
import { isoTime } from "../../../runtime/base/time.ts";

test("isoTime agrees with Date, whichever time it was last asked for", () => {
  const times = [
    0, 7, 70, 999.9, 1000, -0.5, -1, -1000, -1001, 1_798_694_244_005, 1_798_694_244_999, 8.64e15,
  ];
  for (const ms of times.flatMap((first) => times.flatMap((second) => [first, second])))
    expect(isoTime(ms)).toBe(new Date(ms).toISOString());
  expect(() => isoTime(Number.NaN)).toThrow(RangeError);
});
