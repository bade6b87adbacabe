import { expect, test } from "vitest";
import { ODD_MODEL, startAfterModelUse } from "../../support/model-night.ts";
import { openPage, seriousFaults } from "../../support/page.ts";

test("the report shows each model's tokens and dollars, and how a wrapped program was followed", async () => {
  const { daemon } = await startAfterModelUse();
  const page = await openPage(daemon);
  await page.go("report");
  await page.getByRole("row", { name: "plain 2 200 400 10,000 400 $0.006" }).waitFor();
  await page.getByRole("cell", { name: ODD_MODEL, exact: true }).waitFor();
  for (const text of ["1 request ended without", "checkpoints were taken by time"]) await page.sees(text);
  expect(await seriousFaults(page)).toEqual([]);
});
