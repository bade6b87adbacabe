// The main journey once more, in a browser with another engine.
import { expect, onTestFinished, test } from "vitest";
import { launchFirefox } from "../../support/browser.ts";
import { expectRefused, until } from "../../support/daemon.ts";
import { DESKTOP, linkTo, originOf } from "../../support/page.ts";
import { tool } from "../../support/tools.ts";
import { sh, startInWorkspace } from "../../support/workspace.ts";

async function openInFirefox(daemon) {
  const browser = await launchFirefox();
  const faults = [];
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  const [page] = await browser.pages();
  // Firefox also reports a socket that the daemon's restart has cut.
  page.on("pageerror", (error) => /connection to .*ws:/.test(error.message) || faults.push(String(error)));
  await page.setViewport(DESKTOP);
  await page.goto(await linkTo(daemon));
  const read = () => page.evaluate("document.body.innerText");
  /** A button that takes presses, by the start of its label. */
  const button = (label, within = "//main") =>
    page.locator(
      `xpath/${within}//button[not(@aria-disabled='true')][starts-with(normalize-space(), '${label}')]`,
    );
  return {
    page,
    button,
    go: (path) => page.goto(`${originOf(daemon)}/#/${path}`),
    sees: (text) => expect.poll(read, { timeout: 30_000 }).toContain(text),
  };
}

test("in Firefox: approve, deny, a restart, a rollback, an apply and its undo", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(
    { a: "one\n" },
    { profile: "supervised", tools: { send: tool({ effect: "external" }) } },
  );
  const { page, button, go, sees } = await openInFirefox(daemon);
  await sees("No approvals are waiting");

  const first = await agent.submit("fs.write", { path: "a", content: "two\n" });
  await button("Approve").click();
  await sees("Approved fs.write.");
  expect((await agent.ended(first)).state).toBe("succeeded");

  const second = await agent.submit("send", { to: "everyone" });
  await sees('"to": "everyone"');
  await page.keyboard.type("rnot to all\n");
  await daemon.stop("SIGKILL");
  await sees("The daemon is offline");
  await daemon.start(daemon.port);
  // The key does nothing until the page is back and its buttons have settled.
  await until(async () => {
    await page.keyboard.press("d");
    return (await agent.call("job.get", { id: second.id })).ended_at;
  });
  const denied = await agent.ended(second);
  await expectRefused(daemon, denied, "approval_denied");
  expect(denied.error.message).toContain("not to all");

  await agent.write("junk", "oops\n");
  await go(`plans/${agent.id}`);
  await button("Roll back", "//li[contains(., 'fs.write a')]").click();
  await button("Roll back", "//dialog").click();
  await sees("The plan is rolled back.");
  expect(await agent.changes()).toEqual(["modified a"]);

  await agent.call("plan.apply", { id: agent.id });
  await go("inbox");
  await sees("two");
  await button("Approve").click();
  await sees("The plan's changes are applied.");
  expect(sh(workspace, "ls; cat a")).toBe("a\ntwo\n");

  await go(`plans/${agent.id}/changes`);
  await button("Undo").click();
  await button("Undo", "//dialog").click();
  await expect.poll(() => sh(workspace, "cat a")).toBe("one\n");
});
