// A person uses the supervisor's page while a live agent works.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectRefused, startDaemon } from "../../support/daemon.ts";
import { startNight } from "../../support/night.ts";
import { openPage } from "../../support/page.ts";
import { tool } from "../../support/tools.ts";
import { sh, startInWorkspace } from "../../support/workspace.ts";

const tools = { send: tool({ effect: "external", cost: 0.25 }) };

test("approve, deny, a restart, a rollback, an apply and its undo", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(
    { a: "one\n" },
    { profile: "supervised", tools },
  );
  const page = await openPage(daemon);
  await page.sees("No approvals are waiting");

  const first = await agent.submit("fs.write", { path: "a", content: "two\n" });
  await page.button("Exact input").click();
  await page.sees('"content": "two\\n"');
  await page.sees("thresholds.start_execute");
  await expect.poll(() => page.title()).toBe("(1) Inbox · Toolward");
  await page.button(/^Approve/).click();
  expect(await agent.ended(first)).toMatchObject({ state: "succeeded" });

  const second = await agent.submit("send", { to: "everyone" });
  await page.sees('"to": "everyone"');
  await page.sees("$0.25");
  await page.keyboard.press("r");
  await page.keyboard.type("ask dad and mum");
  await page.keyboard.press("Enter");
  await page.shortcut("d", /^Deny/);
  const denied = await agent.ended(second);
  await expectRefused(daemon, denied, "approval_denied");
  expect(denied.error.message).toContain("ask dad and mum. Do not");

  await agent.write("junk", "oops\n");
  const third = await agent.submit("send", { to: "ada" });
  await page.sees('"to": "ada"');
  await daemon.stop("SIGKILL");
  await page.sees("The daemon is offline");
  expect(await page.button(/^Approve/).isDisabled()).toBe(true);
  await daemon.start(daemon.port);
  await page.shortcut("a", /^Approve/);
  expect(await agent.ended(third)).toMatchObject({ state: "succeeded", attempts: 1 });

  await page.go(`plans/${agent.id}/checkpoints`);
  await page.locator(".step", { hasText: "fs.write a" }).getByRole("button", { name: "Roll back" }).click();
  await page.sees("Takes back 1 step");
  await page.getByRole("dialog").getByRole("button", { name: "Roll back" }).click();
  await page.sees("The plan is rolled back.");
  expect(await agent.changes()).toEqual(["modified a"]);

  await agent.call("plan.apply", { id: agent.id });
  await page.go("inbox");
  await page.locator(".line.added", { hasText: "two" }).waitFor();
  expect(sh(workspace, "cat a")).toBe("one\n");
  await page.button(/^Approve/).click();
  await page.sees("No approvals are waiting");
  await expect.poll(() => sh(workspace, "ls; cat a")).toBe("a\ntwo\n");

  await page.go(`plans/${agent.id}/changes`);
  await page.confirm("Undo");
  await page.sees("Undone: 1 file changed back.");
  expect(sh(workspace, "cat a")).toBe("one\n");
});

test("Apply covers only the diff that its dialog showed, and Discard drops the rest", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "one\n" });
  await agent.write("a", "shown\n");
  const page = await openPage(daemon);
  await page.go(`plans/${agent.id}/changes`);
  await page.button(/^Apply$/).click();
  await agent.write("b", "slipped in\n");
  await page.sees("Changes (2)");
  await page.getByRole("dialog").getByRole("button", { name: "Apply" }).click();
  await page
    .getByRole("dialog")
    .getByText(/no longer/)
    .waitFor();
  expect(sh(workspace, "ls; cat a")).toBe("a\none\n");

  await page.keyboard.press("Escape");
  await page.button("Show the new changes").click();
  await page.sees("slipped in");
  await page.confirm("Apply");
  await page.sees("Applied: 2 files changed in the workspace.");
  expect(sh(workspace, "cat a b")).toBe("shown\nslipped in\n");

  const { id } = await agent.call("plan.create");
  await page.go(`plans/${id}`);
  await page.sees("The agent has made no call yet.");
  await page.confirm("Discard");
  await expect.poll(async () => (await agent.call("plan.get", { id })).state).toBe("discarded");
  await page.go("plans/pln_none");
  await page.sees('There is no plan "pln_none".');
});

test("a batch decides what is ticked and no more, and an input can hide nothing", async () => {
  const daemon = await startDaemon({ tools });
  const agent = await daemon.agent({ profile: "manual", name: "<b>bold</b>" });
  const jobs = [];
  for (const n of [0, 1, 2]) jobs.push(await agent.submit("send", { n }));
  const page = await openPage(daemon);
  await page.sees("Select all 3");
  for (const key of "xjjx") await page.keyboard.press(key);
  const late = await agent.submit("send", { to: "<img src=x>\u202egpj.exe\u200b", spelt: "\\u202e" });
  await page.sees("Select all 4");
  await page.shortcut("a", /^Approve 2 selected/);
  for (const job of [jobs[0], jobs[2]]) expect((await agent.ended(job)).state).toBe("succeeded");
  expect((await daemon.call("approval.list")).approvals.map(({ job }) => job)).toEqual([jobs[1].id, late.id]);

  await page.button(/gpj/).click();
  const input = page.locator(".detail pre");
  await expect.poll(() => input.locator("mark").allTextContents()).toEqual(["\\u202e", "\\u200b"]);
  expect(JSON.parse(await input.textContent())).toEqual((await agent.call("job.get", { id: late.id })).input);
  expect(await page.locator("main").textContent()).not.toMatch(/[\u202e\u200b]/);
  await page.sees("<b>bold</b>");
  expect(await page.locator("main img").count()).toBe(0);

  await page.keyboard.press("*");
  await page.shortcut("d", /^Deny 2 selected/);
  await expectRefused(daemon, await agent.ended(late), "approval_denied");
});

test("the morning after: a verdict, a higher cap, the pause, a job's story and an explanation", async () => {
  const { daemon, coder, research, lost } = await startNight();
  const page = await openPage(daemon);
  await page.getByLabel("What you found").fill("It is in the sent folder.");
  await page.button("It took effect").click();
  await expect
    .poll(() => daemon.events({ type: "job.resolved" }))
    .toMatchObject([
      { job: lost.id, reason: "It is in the sent folder.", context: { verdict: "took_effect" } },
    ]);
  await page.getByText("Unknown outcomes").waitFor({ state: "detached" });

  await page.go("overview");
  await page.sees("guards.tool_denylist");
  await page
    .getByRole("row", { name: /market-research/ })
    .getByRole("button", { name: "Set cap" })
    .click();
  await page.getByLabel("Cap in US dollars").fill("7.5");
  await page.keyboard.press("Enter");
  await page.sees("$1.98 of $7.50");
  await page.button("Pause everything").click();
  await page.sees("Everything is paused");
  const held = await research.submit("web.search", { sleep_ms: 600_000 }, { wait_ms: 0 });
  expect(held.state).toBe("queued");
  await page.button("Resume everything").click();
  await page
    .getByRole("row", { name: /web\.search/ })
    .getByRole("button", { name: "Cancel" })
    .click();
  expect((await research.ended(held)).state).toBe("cancelled");

  await page.go(`plans/${coder.id}`);
  await page.button(/web\.search.*2 attempts/).click();
  for (const text of ["told to fail", "thresholds.read_call", "coupon rounding"]) await page.sees(text);

  await page.go("policy/explain");
  await page.getByLabel("Tool", { exact: true }).fill("db.drop");
  await page.button("Explain").click();
  await page.sees("guards.tool_denylist");
  await page.getByLabel("Input, as JSON").fill("{");
  await page.button("Explain").click();
  await page.sees("It cannot be read as JSON");

  await page.go("report");
  const [saved] = await Promise.all([page.waitForEvent("download"), page.button("Markdown").click()]);
  expect(readFileSync(await saved.path(), "utf8")).toContain("modified `src/cart.ts`");
});
