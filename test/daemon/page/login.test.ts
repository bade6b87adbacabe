// How the page is opened and left, and how it reaches a user who is away.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { expectAccessible, linkTo, openPage, originOf } from "../../support/page.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

shareDaemons();
const tools = { send: tool({ effect: "external" }) };
const ASKS = { thresholds: { external_call: 1 } };
const OPENER = '#!/bin/sh\necho "$1" > "$0.new"; mv "$0.new" "$0.opened"';

test("`toolward ui` hands $BROWSER, or else the system's opener, a link that logs in", async () => {
  const daemon = await startDaemon({ tools });
  const system = process.platform === "darwin" ? "open" : "xdg-open";
  const folder = scratch({ browser: OPENER, [system]: OPENER });
  for (const name of ["browser", system]) chmodSync(join(folder, name), 0o755);
  const ui = (BROWSER, ...flags) =>
    daemon.cli(["ui", ...flags], { env: { BROWSER, PATH: `${folder}:${process.env.PATH}` } });
  const record = (name) => join(folder, `${name}.opened`);

  await ui(join(folder, "browser"), "--no-open");
  const missing = await ui(join(folder, "missing"));
  expect(missing).toMatchObject({ code: 0, stderr: expect.stringContaining("Open the link yourself") });
  expect([record("browser"), record(system)].filter(existsSync)).toEqual([]);

  for (const [name, BROWSER] of [
    ["browser", join(folder, "browser")],
    [system, ""],
  ]) {
    await ui(BROWSER);
    await until(() => existsSync(record(name)));
    const page = await openPage(daemon, { link: readFileSync(record(name), "utf8").trim() });
    expect(page.url()).not.toContain("login");
  }
});

test("a notification leads to its approval, and none comes unasked or while the page is in front", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: ASKS });
  const page = await openPage(daemon, { permissions: ["notifications"] });
  // A headless browser has no desktop, and always has the focus.
  await page.evaluate(`
    window.notices = [];
    window.isInFront = false;
    document.hasFocus = () => isInFront;
    window.Notification = class extends Notification {
      constructor(...args) { super(...args); notices.push(this); }
    }`);
  const send = async (to, count) => {
    await agent.submit("send", { to });
    await page.sees(`Select all ${count}`);
  };

  await send("unasked", 1);
  await page.button("Notify me").click();
  await page.getByRole("button", { name: "Notify me", pressed: true }).waitFor();
  await page.evaluate("isInFront = true");
  await send("in front", 2);
  await page.evaluate("isInFront = false");
  await send("away", 3);
  expect(await page.evaluate("notices.map((it) => it.title + ': ' + it.body)")).toEqual([
    expect.stringMatching(/^Approval needed: send: /),
  ]);
  await page.go("audit");
  await page.evaluate("notices[0].dispatchEvent(new Event('click'))");
  await page.sees('"to": "away"');

  await page.reload();
  await page.getByRole("button", { name: "Notify me", pressed: true }).click();
  await page.evaluate("Object.defineProperty(Notification, 'permission', { value: 'denied' }), 0");
  await page.button("Notify me").click();
  await page.sees("The browser does not allow notifications");
});

test("a frozen daemon is shown as not answering, and a sign-out needs no daemon", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: ASKS });
  const job = await agent.submit("send", { to: "ada" });
  const page = await openPage(daemon);
  await page.sees('"to": "ada"');

  const { pid } = daemon;
  onTestFinished(() => void (daemon.pid === pid && daemon.isRunning && process.kill(pid, "SIGCONT")));
  process.kill(pid, "SIGSTOP");
  await page.sees("The daemon is not answering");
  await page.getByText("Not answering", { exact: true }).waitFor();
  await page.keyboard.press("a");
  await expectAccessible(page, "frozen");
  process.kill(pid, "SIGCONT");
  await page.button(/^Deny/).click();
  expect((await agent.ended(job)).state).toBe("denied");

  await page.go("report");
  await daemon.stop("SIGKILL");
  await page.sees("The daemon is offline");
  await page.button("Sign out").click();
  await page.sees("toolward ui --sign-out");
  await expectAccessible(page, "signed-out");
  await daemon.start(daemon.port);
  await page.reload();
  await page.sees("This browser is not logged in.");

  // A login keeps the view of each tab, whether its link was opened there or in another.
  const other = await page.context().newPage();
  await other.goto(`${originOf(daemon)}/#/audit`);
  await other.getByText("This browser is not logged in.").waitFor();
  await page.goto(await linkTo(daemon));
  await page.getByRole("heading", { name: "Report", level: 1 }).waitFor();
  await other.getByRole("heading", { name: "Audit", level: 1 }).waitFor();
  await page.button("Sign out").click();
  await page.sees("This browser is signed out.");
  await other.getByText("Log in to Toolward").waitFor();
});
