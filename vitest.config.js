import { globSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { CHROMIUM, FIREFOX } from "./test/support/browser.ts";
import { LongFirst } from "./test/support/long-first.ts";

/** Tests that this machine or user cannot run are left out, with a warning. In CI they run, and fail. */
function leaveOutUnless(canRun, pattern, reason) {
  const files = canRun || process.env.CI ? [] : globSync(pattern);
  if (files.length > 0)
    process.on("exit", () =>
      console.warn(`${reason}, so these tests were left out:\n  ${files.join("\n  ")}`),
    );
  return files;
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [
      "**/node_modules/**",
      ...leaveOutUnless(
        CHROMIUM,
        "test/daemon/{page/*,jail/chromium}.test.ts",
        "There is no chromium on PATH",
      ),
      ...leaveOutUnless(FIREFOX, "test/daemon/page/firefox.test.ts", "There is no firefox on PATH"),
      ...leaveOutUnless(process.getuid() === 0, "test/**/*.root.test.ts", "Only root can mount a disk"),
    ],
    // Most tests start real daemons, and some kill and restart them.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Two keep CI's two cores busy. A third gains nothing, and brings each test nearer to its time limit.
    maxWorkers: 2,
    globalSetup: "test/support/node-snapshot.ts",
    sequence: { sequencer: LongFirst },
    expect: { poll: { timeout: 15_000, interval: 25 } },
  },
});
