// Through a daemon, crossing these limits would be a race with the thread that draws.
import { expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { KeptScreen } from "../../../runtime/screens/kept-screen.ts";

const textOf = ({ lines }) => lines.map((spans) => spans.map(({ text }) => text).join(""));

test("output that comes faster than it is drawn is dropped, oldest first, and the screen says so", async () => {
  const screen = new KeptScreen({ columns: 80, rows: 24 }, { hasPipes: false });
  const mebibyte = Buffer.alloc(1 << 20, "\0");
  for (let printed = 0; printed < 20; printed++) screen.print(mebibyte);
  screen.print(Buffer.from("the end"));
  screen.end();
  expect([textOf(await screen.read()), screen.hasGaps]).toEqual([["the end"], true]);
});

test("output that takes too long to draw is dropped with the screen so far, and the screen says so", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const screen = new KeptScreen({ columns: 80, rows: 24 }, { hasPipes: false });
  /** The thread cannot answer before the clock has moved, since that takes no turn of the event loop. */
  function drawnIn(ms, text) {
    screen.print(Buffer.from(text));
    const reading = screen.read();
    vi.advanceTimersByTime(ms);
    return reading;
  }
  expect([textOf(await drawnIn(LIMITS.screen_stall_ms - 1, "one")), screen.hasGaps]).toEqual([
    ["one"],
    false,
  ]);
  await drawnIn(LIMITS.screen_stall_ms, "two");
  await expect.poll(() => screen.hasGaps).toBe(true);
  expect(textOf(await drawnIn(0, "three"))).toEqual(["three"]);
  screen.end();
});
