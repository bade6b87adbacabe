import { expect, test } from "vitest";
import { startNight } from "../../support/night.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";

const CRAMPED = `[...document.querySelectorAll(".side nav a")]
  .filter((it) => it.scrollWidth > it.clientWidth || it.offsetWidth < 44).map((it) => it.textContent)`;

test("after a night's work, a phone reaches every view, and axe finds nothing in any", async () => {
  const { daemon } = await startNight();
  const page = await openPage(daemon, ON_PHONE);
  await page.sees("team@example.com");
  expect(await page.evaluate(CRAMPED)).toEqual([]);

  // Each view, with something that it shows once it has loaded.
  const views = {
    Overview: "guards.tool_denylist",
    Sessions: "market-research",
    Plans: "checkout-fix",
    Report: "test/cart.test.ts",
    Audit: "mail.send",
    Policy: "Refunds an order.",
    Inbox: "item.quantity",
  };
  const links = page.getByRole("navigation", { name: "Views" }).getByRole("link");
  expect(await links.count()).toBe(Object.keys(views).length);
  for (const [name, text] of Object.entries(views)) {
    await links.filter({ hasText: name }).tap();
    await expect.poll(() => page.title()).toContain(name);
    await page.getByText(text).filter({ visible: true }).first().waitFor();
    await expectAccessible(page, `night-${name}`);
  }
});
