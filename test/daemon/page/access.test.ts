import { expect, test } from "vitest";
import { startNight } from "../../support/night.ts";
import { openPage, seriousFaults } from "../../support/page.ts";

const LOOKS = [
  { colorScheme: "light", width: 1280 },
  { colorScheme: "dark", width: 375 },
];
const CUT_OFF = `[...document.querySelectorAll("main :is(button, a, input, select)")]
  .filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => it.outerHTML)`;

test("axe finds nothing serious in any view, light and wide or dark and narrow, and all controls fit", async () => {
  const { daemon, coder } = await startNight();
  const page = await openPage(daemon);
  const plan = `plans/${coder.id}`;
  // Each view, with something that it shows once it has loaded.
  const views = {
    inbox: "team@example.com",
    overview: "guards.tool_denylist",
    plans: "team/support",
    [plan]: "2 attempts",
    [`${plan}/changes`]: "item.quantity",
    [`${plan}/checkpoints`]: "Roll back",
    [`${plan}/profile`]: "require_sandbox",
    report: "test/cart.test.ts",
    audit: "budget.warning",
    policy: "Refunds an order.",
    "policy/profiles": "Asks before money",
    "policy/explain": "Input, as JSON",
  };
  const faults = [];
  async function inspect(where) {
    await page.locator(".loading").first().waitFor({ state: "detached" });
    for (const { colorScheme, width } of LOOKS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const found = [...(await seriousFaults(page)), ...(await page.evaluate(CUT_OFF))];
      faults.push(...found.map((fault) => `${where}, ${colorScheme}: ${fault}`));
    }
  }
  for (const [path, text] of Object.entries(views)) {
    await page.go(path);
    await page.sees(text);
    const closed = page.getByRole("button", { expanded: false });
    if (await closed.count()) await closed.first().click();
    await inspect(path);
  }
  await page.go(`${plan}/changes`);
  await page.button(/^Apply$/).click();
  await inspect("the dialog");
  expect(faults).toEqual([]);
});
