import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { until } from "../../support/daemon.ts";
import { startWrapping } from "../wrap/wrapping.ts";

test("a screen keeps the styles of only so many runs of text, which are the last", async () => {
  const { daemon, wrap, newestRun } = await startWrapping();
  const lines = LIMITS.screen_spans / 100;
  const line = "\\e[31mr\\e[32mg".repeat(50);
  await wrap(["--", "bash", "-c", `for n in {0..${lines}}; do printf '\\n${line}'; done; printf end`]);
  const { plan } = await newestRun();
  const screen = await until(async () => {
    const { screen } = await daemon.call("wrap.screen", { plan });
    return screen.lines.at(-1)?.at(-1)?.text === "gend" && screen;
  });
  expect(screen.lines.slice(1).map((spans) => spans.length)).toEqual([1, ...Array(lines).fill(100)]);
});
