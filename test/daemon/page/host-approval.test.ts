import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { agentWith, startOffline } from "../../support/jail-network.ts";
import { expectAccessible, openPage } from "../../support/page.ts";

test("the inbox shows a refused host with the command that tried, and approving adds it to the session", async () => {
  const daemon = await startOffline();
  const agent = await agentWith(daemon, []);
  await agent.exec("curl -s https://docs.test/");
  const page = await openPage(daemon);
  await page.sees("Reach docs.test");
  await page.sees("can send it whatever they can read");
  await page.sees("curl -s https://docs.test/");
  await expectAccessible(page, "inbox-host");
  expect(await page.getByText("Confidence").count()).toBe(0);
  await page.button(/^Approve/).click();
  await page.sees("The session can now reach docs.test.");
  await until(async () => (await agent.call("session.get")).allowed_hosts.includes("docs.test"));
});
