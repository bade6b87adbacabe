// A plan's page: its story, its processes and its wrapped program's screen.
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { NO_BREAKER, times } from "../../support/jobs.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const rowWith = (page, text) => page.locator(".step", { hasText: text });

test("five commands read as a story, are rolled back and brought back, and a long story says where it is cut", async () => {
  const daemon = await startDaemon();
  const profile = await daemon.profile({ guards: { ...NO_BREAKER.guards, tool_denylist: ["http.*"] } });
  const agent = await agentIn(daemon, `${scratch({ "shop/old.txt": "old\n" })}/shop`, {
    name: "tidy-up",
    profile,
  });
  const third = "printf '\\e[31m<b>FAIL</b>\\e[0m\\n'; exit 2";
  for (const command of ["echo one > a.txt", "echo two >> a.txt", third, "rm old.txt", "echo five > e.txt"])
    await agent.run("shell.exec", { command });
  const refused = await agent.submit("http.get", { url: "https://example.com/" });
  const page = await openPage(daemon);
  await page.go("plans?state=open");
  await page.sees("Changes 3 files");
  await expectAccessible(page, "plans");
  await page.getByRole("link", { name: "shop" }).click();
  await page.sees("Changes (3)");
  expect(await rowWith(page, "exit 2").locator(".badge").getAttribute("class")).toBe("badge bad");
  expect(await page.getByRole("link", { name: "Why?" }).getAttribute("href")).toContain(refused.id);

  await page.button(/echo two/).click();
  await page.locator(".step-detail").getByText("two", { exact: true }).first().waitFor();
  await expectAccessible(page, "step");
  await page.button(/exit 2/).click();
  await page.reload();
  await page.locator(".terminal span", { hasText: "<b>FAIL</b>" }).waitFor();

  const dialog = page.getByRole("dialog");
  const confirm = (name) => dialog.getByRole("button", { name, exact: true }).click();
  await rowWith(page, "exit 2").getByRole("button", { name: "Roll back to here" }).click();
  await dialog.getByText("Takes back 2 steps").waitFor();
  expect(await dialog.locator("li code, .file-names code").allTextContents()).toEqual([
    "rm old.txt",
    "echo five > e.txt",
    "e.txt",
    "old.txt",
  ]);
  await expectAccessible(page, "rollback");
  await agent.write("late.txt", "unseen\n");
  await confirm("Roll back");
  await dialog.getByText("nothing was rolled back").waitFor();
  await page.keyboard.press("Escape");
  await rowWith(page, "exit 2").getByRole("button", { name: "Roll back to here" }).click();
  await dialog.getByText("Takes back 3 steps").waitFor();
  await confirm("Roll back");
  await page.sees("A rollback took back 3 steps");
  expect(await agent.changes()).toEqual(["added a.txt"]);

  await page.go(`plans/${agent.id}/checkpoints`);
  await rowWith(page, "exit 2").waitFor({ state: "detached" });
  expect(await page.getByText("taken back", { exact: true }).count()).toBe(3);
  await expectAccessible(page, "rolled back");
  await page.button("Undo rollback").click();
  await dialog.getByText("Brings back 3 steps").waitFor();
  await confirm("Undo rollback");
  await page.sees("The rollback is undone.");
  expect(await agent.changes()).toHaveLength(4);

  await times(100, (n) => agent.submit("missing", { path: `call ${n}` }));
  await page.go(`plans/${agent.id}/timeline?open=${refused.id}`);
  for (const text of ["The story begins before this page.", "is not among these rows"]) await page.sees(text);
  await page.getByRole("link", { name: "Earlier", exact: true }).click();
  await page.sees("A rollback brought back 3 steps");
  await page.button("Problems").click();
  await page.getByRole("searchbox").fill("example.com");
  await page.reload();
  await expect.poll(() => page.locator(".step").count()).toBe(1);
  await page.goBack();
  await page.sees("The story goes on after this page.");
});

test("on a phone: a server's live output, its forwarded port and its stop, and a running command's output", async () => {
  const { daemon, agent } = await startInWorkspace({
    "server.js": `
      process.stdout.write("\\x1b]0;taken over\\x07\\x1b]8;;https://example.com\\x07a link\\x1b]8;;\\x07\\n10%\\r\\x1b[32mready\\x1b[0m\\n");
      require("http").createServer((request, response) => {
        if (request.url === "/") console.log("referrer: " + request.headers.referer);
        response.end("the agent's page");
      }).listen(3000);`,
  });
  const process = await start(agent, "node server.js");
  const page = await openPage(daemon, ON_PHONE);
  await page.go(`plans/${agent.id}`);
  const output = page.getByRole("log", { name: "Output of the process" });
  await output.getByText("ready").waitFor();
  expect([await output.innerText(), await output.locator("a").count(), await page.title()]).toEqual([
    "a link\nready",
    0,
    "Plans · Toolward",
  ]);

  await page.button("Forward").tap();
  const [opened] = await Promise.all([
    page.context().waitForEvent("page"),
    page.getByRole("link", { name: "http://127.0.0.1" }).tap(),
  ]);
  await opened.getByText("the agent's page").waitFor();
  expect(await opened.evaluate("window.opener")).toBe(null);
  await opened.close();
  await output.getByText("referrer: undefined").waitFor();
  await expectAccessible(page, "process");
  await page.confirm("Stop");
  await page.sees("The process is stopped.");
  await page.sees("Port 3000, on which no process listens");
  expect(await agent.run("shell.read", { process })).toMatchObject({
    running: false,
    output: expect.stringContaining("a link"),
  });

  const job = await agent.submit(
    "shell.exec",
    { command: "echo $((6 * 7)) so far; sleep 600" },
    { wait_ms: 0 },
  );
  await page.button(/so far/).tap();
  await page.sees("42 so far");
  await page.button("Cancel job").tap();
  expect((await agent.ended(job)).state).toBe("cancelled");
});

test("a wrapped full-screen program is watched, and its text stays readable text", async () => {
  const daemon = await startDaemon();
  const workspace = scratch({ "notes.txt": "first line\n\x1b[30;40mblack on black\x1b[0m <img src=x>\n" });
  const script =
    "printf '\\e[?1049h\\e[7m a title \\e[0m\\n'; cat notes.txt; printf '\\e[8mconcealed\\e[0m \\xe2\\x80\\xae'; sleep 600";
  await daemon.cli(["wrap", "--detach", "--", "bash", "-c", script], { cwd: workspace });
  const [{ plan }] = (await daemon.call("wrap.list")).runs;
  const page = await openPage(daemon);
  await page.go(`plans/${plan}`);
  await page.getByRole("link", { name: "Watch its screen" }).click();
  const screen = page.getByRole("log", { name: "The program's screen" });
  for (const text of ["black on black", "<img src=x>", "concealed", "\\u202e"])
    await screen.getByText(text).waitFor();
  await expectAccessible(page, "screen");
  await page.confirm("Stop");
  await page.sees("the operator stopped it");
  await screen.getByText("first line").waitFor();
});
