import { test } from "vitest";
import { ODD_MODEL, startAfterModelUse } from "../../support/model-night.ts";
import { expectAccessible, openPage } from "../../support/page.ts";

test("the report shows each model's tokens and dollars, and how a wrapped program was followed", async () => {
  const { daemon } = await startAfterModelUse();
  const page = await openPage(daemon);
  await page.go("report");
  await page.sees(
    /^plain\s*2 requests \(tokens: 200 input, 400 output, 10,000 cache read, 400 cache write\)\$0\.006$/,
  );
  await page.getByText(ODD_MODEL, { exact: true }).waitFor();
  for (const text of ["1 request ended without", "checkpoints were taken by time"]) await page.sees(text);
  await expectAccessible(page, "report-models");
});
