import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { openPage } from "../../support/page.ts";
import { tool } from "../../support/tools.ts";

test("a decision meant for a withdrawn call does not land on the one that takes its place", async () => {
  const daemon = await startDaemon({ tools: { send: tool({ effect: "external" }) } });
  const agent = await daemon.agent({ profile: { thresholds: { external_call: 1 } } });
  const send = (to) => agent.submit("send", { to }, { wait_ms: 0 });
  const page = await openPage(daemon);
  const read = await send("ada");
  await page.getByLabel("Reason").fill("Ada may have it.");

  await agent.call("job.cancel", { id: read.id });
  const [other, last] = [await send("eve"), await send("bob")];
  await page.sees("bob");
  await page.sees("no longer waits: it was withdrawn");
  await page.getByLabel("Reason").blur();
  // Longer than the buttons stay disabled after the shown approval changes.
  await page.waitForTimeout(700);
  await page.keyboard.press("a");
  expect(await page.button(/^Approve/).isDisabled()).toBe(true);

  await page.keyboard.press("Escape");
  await page.button(/^Deny/).click();
  expect((await agent.ended(other)).state).toBe("denied");
  expect(JSON.stringify(await daemon.events({ job: other.id }))).not.toContain("Ada may");

  // An approval that the page itself decided raises no warning.
  await page.sees("Select all 1");
  await page.button(/^Approve/).click();
  expect((await agent.ended(last)).state).toBe("succeeded");
});
