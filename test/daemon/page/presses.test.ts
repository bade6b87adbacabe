// A press acts only on what was read. Raw mouse and key input is used, since `click()` waits for a ready button.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();
const tools = { send: tool({ effect: "external" }) };
const ASKS = { thresholds: { external_call: 1 } };

async function centreOf(button) {
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Clicks the button in the same task in which the page gives it this text or place, as a hand on its way would. */
const clickOnChange = (button, selector, text) =>
  button.evaluate(
    (button, [selector, text]) => {
      window.clicked = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
          if (!document.querySelector(selector)?.textContent.includes(text)) return;
          observer.disconnect();
          setTimeout(() => resolve(button.click()));
        });
        observer.observe(document.body, { subtree: true, childList: true, characterData: true });
      });
    },
    [selector, text],
  );

test("the second click of two resumes nothing, and gives no verdict on the next job", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent();
  for (const n of [1, 2, 3]) {
    const job = await agent.submit("send", { n, sleep_ms: 600_000 }, { wait_ms: 0 });
    await until(async () => (await daemon.events({ job: job.id, type: "job.log" })).length);
  }
  await daemon.crashAndRestart();
  const { jobs } = await daemon.call("unknown_job.list");
  const page = await openPage(daemon);
  const resolved = async () => (await daemon.events({ type: "job.resolved" })).map(({ job }) => job);
  const secondClick = async () => {
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };

  for (const n of [1, 2, 3]) await page.sees(`"n": ${n}`);
  const verdict = page.button("It took effect").first();
  await page.mouse.click(...(await centreOf(verdict)));
  await page.sees("Unknown outcomes (2)");
  await centreOf(verdict);
  await secondClick();

  // A verdict from elsewhere moves the last job's buttons to where the second job's were.
  await clickOnChange(page.button("It took effect").last(), "main", "Unknown outcomes (1)");
  await daemon.call("unknown_job.resolve", { id: jobs[1].id, verdict: "no_effect" });
  await page.evaluate("clicked");
  await centreOf(verdict);
  expect(await resolved()).toEqual([jobs[0].id, jobs[1].id]);
  await expectAccessible(page, "inbox-unknown");

  await page.go("overview");
  await page.mouse.click(...(await centreOf(page.button("Pause everything"))));
  await centreOf(page.button("Resume everything"));
  await secondClick();
  await centreOf(page.button("Resume everything"));
  expect((await daemon.call("status")).paused).toBe(true);
  await daemon.call("daemon.resume");
});

test("on a phone no message lies over a button, and neither a quick press nor a held key decides the next call", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: ASKS });
  for (const to of ["ada", "bob", "eve", "joe"]) await agent.submit("send", { to });
  const page = await openPage(daemon, ON_PHONE);
  const [deny, approve] = [page.button(/^Deny/), page.button(/^Approve/)];
  const waiting = async () => (await daemon.call("approval.list")).approvals.map(({ input }) => input.to);

  await page.sees('"to": "ada"');
  await clickOnChange(approve, ".detail", '"to": "bob"');
  await deny.tap();
  await page.evaluate("clicked");
  const message = page.locator(".message", { hasText: "Denied send." });
  const [said, view] = await message.evaluate((it) =>
    [it, document.querySelector("main")].map((part) => part.getBoundingClientRect().toJSON()),
  );
  expect(said.bottom).toBeLessThanOrEqual(view.top);
  await page.touchscreen.tap(said.x + 20, said.y + 10);
  await centreOf(approve);
  expect(await waiting()).toEqual(["bob", "eve", "joe"]);

  // Each further `down` of a key is a repeat.
  await deny.focus();
  for (const [key, next] of [
    ["Enter", "eve"],
    ["d", "joe"],
  ]) {
    await page.keyboard.down(key);
    await page.sees(`"to": "${next}"`);
    await centreOf(deny);
    await page.keyboard.down(key);
    await page.keyboard.up(key);
    await centreOf(deny);
    expect((await waiting())[0]).toBe(next);
  }
});
