// biome-ignore-all lint/suspicious/noThenProperty: a rule's field, and never a function
import { expect, test } from "vitest";
import { remember } from "../../support/grants.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { fatesOf, startWith } from "../../support/policy.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";

shareDaemons();

const start = () => startWith(["send", "write"]);

test("a refusal in an ended plan shows its rule and a replay, and no answer outlives its question", async () => {
  const daemon = await start();
  const rules = [
    { tool: "send", when: "input.amount > 100", then: "ask" },
    { tool: "send", when: "input.amount > 1000", then: "deny" },
    { tool: "*.delete", then: "deny" },
  ];
  await daemon.profile({ name: "shop", guards: { rules, tool_denylist: ["db.*", "write"] } });
  const agent = await daemon.agent({ name: "billing", profile: "shop" });
  const job = await agent.submit("send", { amount: 5000, to: "<img src=x>" });
  await agent.call("plan.close", { id: agent.plan.id });

  const page = await openPage(daemon);
  const answer = page.locator("main .card [role=status]").first();
  const says = (text) => answer.getByText(text).first().waitFor();
  const profile = page.getByRole("combobox", { name: "Profile" });
  await page.go("overview");
  await page.sees("1 refusal: 1 call.");
  await page.getByRole("link", { name: "Why?" }).click();
  await page.sees("send was refused");
  await page.go(`policy/explain?job=${job.id}`);
  expect(await page.locator(".rules [aria-current]").innerText()).toMatch(
    /guards\.rules\[1\].*amount > 1000/s,
  );
  expect(await page.locator(".rules > li").count()).toBe(3);
  await page.sees("<img src=x>");
  await profile.selectOption("auto");
  await says("Nothing refuses this");
  await profile.selectOption("review");
  await says("always asks before an external call");
  await page.reload();
  await says("always asks before an external call");
  await expectAccessible(page, "why");
  await page.goBack();
  await says("Nothing refuses this");

  await page.getByRole("link", { name: "Change the call" }).click();
  const input = page.getByLabel("Input, as JSON");
  expect(JSON.parse(await input.inputValue()).amount).toBe(5000);
  await profile.selectOption("shop");
  await says("refuses this call");
  await input.fill('{ "amount": 500 }');
  await says("Asking runs nothing");
  await page.button("Explain").click();
  await says("asks for approval");
  await expectAccessible(page, "explain");
  await page.go("policy/profiles");
  await page.button(/^shop/).click();
  await page.sees("guards.rules[2]");
  expect(page.url()).toContain("open=shop");
  await expectAccessible(page, "profiles");
  await page.goBack();
  await says("asks for approval");
  await daemon.profile({ name: "shop" });
  await says("Nothing refuses this");

  await input.fill('{ "amount": 9007199254740993 }');
  await page.button("Explain").click();
  await says("It cannot be read as JSON: amount: 9007199254740993 is too large");
});

test("the grants are listed with where they came from, and one is revoked on a phone", async () => {
  const daemon = await start();
  const workspace = scratch();
  const agent = await daemon.agent({ name: "mailer <b>", profile: "review", workspace });
  const { grant } = await remember(daemon, (await agent.submit("send")).approval, "project");
  await remember(daemon, (await agent.submit("write")).approval, "plan");

  const page = await openPage(daemon, ON_PHONE);
  await page.go("policy/grants");
  await page.sees(workspace);
  await page.sees("mailer <b>");
  await expectAccessible(page, "grants");

  await page.go(`policy/explain?plan=${agent.plan.id}&tool=send`);
  await page.sees(grant);
  await page.getByRole("link", { name: "See the grant" }).tap();
  await page.sees("One grant");
  await page.confirm("Revoke");
  await page.sees("Revoked the grant of send for the project");
  await page.sees("no longer in force");
  expect(await fatesOf(daemon, agent, ["send", "write"])).toEqual(["asked", "ran"]);
  await page.goBack();
  await page.sees("always asks before an external call");
});
