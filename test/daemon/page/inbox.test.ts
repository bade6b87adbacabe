import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn, sh } from "../../support/workspace.ts";

shareDaemons();
const tools = {
  send: tool({ effect: "external", cost: 1 }),
  run: tool({ effect: "external" }),
};
const ASKS = { thresholds: { external_call: 1 } };

test("the page says what came of each approval: done, failed, refused or out of date", async () => {
  const daemon = await startDaemon({ tools });
  const folders = [1, 2, 3].map(() => scratch({ a: "old\n" }));
  const agents = [];
  for (const folder of folders) {
    const agent = await agentIn(daemon, folder);
    await agent.write("a", "new\n");
    await agent.call("plan.apply", { id: agent.id });
    agents.push(agent);
  }
  await agents[0].write("a", "newer\n");
  sh(folders[1], "echo mine > a");
  const payer = await daemon.agent({ profile: ASKS, max_cost: 1 });
  for (const to of ["ada", "bob"]) await payer.submit("send", { to });
  const page = await openPage(daemon);
  const outcomes = page.locator(".outcomes > li");

  await page.sees("Select all 5");
  await page.sees("The plan has changed since it asked.");
  expect(await page.button("Always approve").count()).toBe(0);
  await page.button(/^Approve/).click();
  await page.sees("Apply changes to 1 file: out of date, so nothing was done.");
  await page.locator(".detail").getByText("newer").waitFor();
  expect(sh(folders[0], "cat a")).toBe("old\n");

  await page.getByLabel("Select all 5").check();
  await page.button(/^Approve 5 selected/).click();
  const dialog = page.getByRole("dialog", { name: "You have not opened" });
  for (const text of ["You have changed a too", '"to": "bob"']) await dialog.getByText(text).waitFor();
  await expectAccessible(page, "inbox-unopened");
  await dialog.getByRole("button", { name: "Approve 5 selected" }).click();
  await page.sees("3 of 5 went through, and 2 did not.");
  expect(await outcomes.allTextContents()).toEqual([
    expect.stringMatching(
      /^failed, still waits.*Apply changes to 1 file.*Nothing was done. Open its changes$/,
    ),
    expect.stringMatching(/^refused.*bob.*refused all the same.*Why\?$/),
    expect.stringMatching(/^approved.*changes are applied/),
    expect.stringMatching(/^approved.*ada.*goes ahead/),
    expect.stringMatching(/^approved.*changes are applied/),
  ]);
  expect(folders.map((folder) => sh(folder, "cat a"))).toEqual(["newer\n", "mine\n", "new\n"]);
  await page.sees("Select all 1");
  await page.locator(".detail").getByText("You have changed a too").waitFor();
  expect(await page.getByText("The plan has changed since it asked").count()).toBe(0);
  await expectAccessible(page, "inbox-outcomes");
  await page.go("audit");
  await page.locator(".message").waitFor({ state: "detached" });
});

test("a rollback shows what it takes back, and asks again if that has grown", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await agentIn(daemon, scratch(), { profile: { thresholds: { rollback: 1 } } });
  await agent.write("first.txt", "one\n");
  await agent.rollBackTo((await agent.checkpoints())[0]);
  await agent.write("second.txt", "two\n");
  const page = await openPage(daemon);

  await page.sees("Back to before fs.write");
  await page.button(/^Approve/).click();
  await page.sees("Roll back a plan: out of date");
  await page.sees("second.txt");
  expect(await agent.changes()).toHaveLength(2);
  await expectAccessible(page, "inbox-rollback");
  await page.button(/^Approve/).click();
  await page.sees("The plan is rolled back.");
  expect(await agent.changes()).toEqual([]);
});

test("each approval has its own reason and scroll position, the address keeps the view, and a cut list says so", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: ASKS });
  const long = (name) => ({ command: `echo ${name}\n${"true\n".repeat(200)}`, cwd: "" });
  const [first, second] = [
    await agent.submit("run", long("first")),
    await agent.submit("run", long("second")),
  ];
  const page = await openPage(daemon);
  const reason = page.getByLabel("Reason");
  const shows = (text) => page.locator(".detail").getByText(text).waitFor();

  await shows("201 lines");
  await page.sees("There is more below");
  await reason.fill("Only for the first.");
  await reason.blur();
  await page.evaluate("new Promise((done) => { onscroll = done; scrollTo(0, 2000); })");
  await page.keyboard.press("j");
  await shows("echo second");
  expect([await reason.inputValue(), await page.evaluate("scrollY")]).toEqual(["", 0]);
  await page.keyboard.press("k");
  await shows("echo first");
  expect([await reason.inputValue(), await page.evaluate("scrollY")]).toEqual(["Only for the first.", 2000]);

  for (const key of "jx") await page.keyboard.press(key);
  expect(new URL(page.url()).hash).toBe(`#/inbox?approval=${second.approval}&ticked=${second.approval}`);
  await page.reload();
  await shows("echo second");
  await page.button(/^Deny 1 selected/).click();
  expect((await agent.ended(second)).error.message).not.toContain("Only");
  await shows("echo first");
  expect((await agent.call("job.get", { id: first.id })).state).toBe("awaiting_approval");

  const more = await times(200, (n) => agent.submit("run", { n }));
  const last = await agent.submit("run", { path: "past/the/cut" });
  await page.sees(`${more.length + 2} wait in all.`);
  await page.go(`inbox?approval=${last.approval}`);
  await shows("past/the/cut");
  await page.go(`inbox?approval=${second.approval}`);
  await page.sees("no longer waits: it was denied");
  await page.go("inbox?approval=apr_none");
  await page.sees("There is no such approval.");
  expect(await page.button(/^Approve/).isDisabled()).toBe(true);

  // The browser tells of a navigation a moment later. What the old view does in that moment must not take it back.
  await page.evaluate(`location.hash = "/report"; document.querySelector("main [type=checkbox]").click()`);
  expect(await page.evaluate("location.hash")).toBe("#/report");
  await page.getByRole("heading", { name: "Report" }).waitFor();
});

test("on a phone, a grant says what it covers before it is made, and answers the calls that wait", async () => {
  const daemon = await startDaemon({ tools });
  const workspace = scratch();
  const agent = await agentIn(daemon, workspace, { profile: ASKS, name: "checkout-fix" });
  const jobs = [
    await agent.submit("run", { command: "npm test -- --coverage", cwd: "packages/cart" }),
    await agent.submit("run", { command: "npm run lint" }),
  ];
  const page = await openPage(daemon, ON_PHONE);
  await page.sees("packages/cart");
  await expectAccessible(page, "inbox-command");

  await page.button("Always approve").tap();
  await page.sees("This covers every command of run");
  await page.sees(workspace);
  await page.sees(/also lets 1 waiting request go ahead.*npm run lint of checkout-fix/);
  await page.getByLabel("For this session").tap();
  await expectAccessible(page, "inbox-remember");
  await page.button("Approve and remember").tap();
  await page.sees("That also answered 1 other request.");
  await page.locator(".outcomes > li", { hasText: /^granted.*npm run lint/ }).waitFor();
  await page.sees("No approvals are waiting");
  for (const job of jobs) expect((await agent.ended(job)).state).toBe("succeeded");
  expect((await daemon.call("grant.list")).grants).toMatchObject([{ name: "run", scope: "session" }]);
});
