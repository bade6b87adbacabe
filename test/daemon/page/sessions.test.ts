// The sessions on the page: the first agent, the cap that binds, and Pause, Set cap and Revoke.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { times } from "../../support/jobs.ts";
import { expectAccessible, ON_PHONE, openPage } from "../../support/page.ts";
import { scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";
import { agentIn } from "../../support/workspace.ts";
import { withStandIns, wrapStandIn } from "../agents/stand-in.ts";
import { TOOLWARD } from "../wrap/wrapping.ts";

const tools = { "web.search": tool({ cost: 0.03 }) };
const project = (name) => join(scratch({ [`${name}/src/cart.ts`]: "export {};\n" }), name);

test("an empty daemon shows commands that work, and a session's cap and pause are set from its row", async () => {
  const daemon = await startDaemon({ tools });
  const page = await openPage(daemon);
  await page.go("sessions");
  await page.sees("Bring your first agent");
  await expectAccessible(page, "first agent");
  const commands = await page.locator(".first-command code, .trial-command").allTextContents();
  const script = `toolward() { ${TOOLWARD} "$@" </dev/null; }; set -e; ${commands.join("\n")}`;
  await promisify(execFile)("bash", ["-c", script], {
    cwd: project("blog"),
    env: { ...daemon.env, ...withStandIns() },
  });
  await page.sees("claude in blog");
  await page.sees("sh in blog");

  const profile = {
    name: "team/thrifty",
    safety: { max_total_cost: 0.1 },
    guards: { max_consecutive_failures: 2 },
  };
  const thrifty = await daemon.agent({
    client: "<i>codex</i>",
    workspace: project("docs"),
    max_cost: 5,
    profile,
  });
  for (let calls = 0; calls < 5; calls++) await thrifty.submit("web.search");
  const coder = await agentIn(daemon, project("shop"), { client: "claude-code", max_cost: 5 });
  await coder.submit("web.search");
  await coder.call("cost.record", { plan: coder.id, amount: 4.2, label: "model" });
  const ended = await times(60, () => daemon.call("session.create", { made_by: "run" }));
  await Promise.all(ended.map(({ id }) => daemon.call("session.revoke", { id })));

  await page.getByRole("link", { name: "Ended 61" }).waitFor();
  await page.sees("50 of 64 sessions");
  const rows = page.locator("tbody tr");
  const text = (at) => rows.nth(at).textContent();
  await expect
    .poll(() => text(0))
    .toMatch(/claude-code in shop.*live\$4.23tools \$0.03 \+ recorded \$4.20\$4.23 of \$5.00/);
  expect(await text(1)).toMatch(/<i>codex<\/i> in docs.*blockedlive.*\$0.09 of \$0.10profile team\/thrifty/);
  await page.getByRole("link", { name: "Next page" }).click();
  await page.reload();
  await page.sees("14 of 64 sessions");
  await page.getByRole("link", { name: /^Live/ }).click();
  await expect.poll(() => rows.count()).toBe(2);
  await expectAccessible(page, "sessions");

  await page.go("overview");
  await page.button("7d").click();
  await page.reload();
  await page.getByRole("button", { name: "7d", pressed: true }).waitFor();
  await page.sees("3 of 64 sessions");
  await expectAccessible(page, "overview");

  const row = page.getByRole("row", { name: /codex/ });
  const now = () => daemon.call("session.get", { id: thrifty.session.id });
  const dialog = page.getByRole("dialog");
  const refusals = await Promise.all(
    ["0,50", "abc"].map(async (typed) => [
      typed,
      (await daemon.cli(["session", "update", "any", "--max-cost", typed])).stderr,
    ]),
  );
  await row.getByRole("button", { name: "Set cap" }).click();
  for (const [typed, refusal] of refusals) {
    await dialog.getByLabel("Cap in US dollars").fill(typed);
    await dialog.getByRole("button", { name: "Set cap" }).click();
    await dialog.getByText(refusal.split("is invalid. ")[1].trim()).waitFor();
  }
  expect((await now()).max_cost).toBe(5);
  // The session's row now belongs elsewhere, and its dialog must stay.
  thrifty.client.close();
  await page.sees("1 live, 2 idle");
  expect(await page.locator("dialog:modal").count()).toBe(1);
  await row.getByText("live", { exact: true }).waitFor();
  await expectAccessible(page, "set cap");
  await dialog.getByLabel("Cap in US dollars").fill("$2");
  await dialog.getByRole("button", { name: "Set cap" }).click();
  await page.sees(
    "is $2.00. It is blocked: $0.09 is spent of the $0.10 that the profile team/thrifty allows",
  );
  expect(await now()).toMatchObject({ max_cost: 2, breaker_open: true });

  await row.getByText("idle", { exact: true }).waitFor();
  await row.getByRole("button", { name: "Pause" }).dblclick({ delay: 80 });
  await row.getByRole("button", { name: "Resume" }).click({ trial: true });
  expect((await now()).paused).toBe(true);
  await row.getByRole("button", { name: "Resume" }).click();
  await page.sees("is still blocked");
  expect(await now()).toMatchObject({ paused: false, breaker_open: true });

  const { plan } = await wrapStandIn(daemon, project("wiki"), ["--", "gemini"]);
  await page.getByRole("link", { name: "gemini in wiki" }).first().click();
  await page.getByRole("heading", { name: /gemini in wiki/ }).waitFor();
  await page.confirm("Pause");
  await page.sees(`To start it again: toolward wrap --resume ${plan} -- gemini`);
  await page.button("Resume").click();
  await page.sees("but its program has ended");
});

test("on a phone, a session's page shows its spend and access, and Revoke says what it drops", async () => {
  const daemon = await startDaemon({ tools });
  const params = { client: "claude-code", made_by: "mcp", max_cost: 4.25, allowed_hosts: ["@npm"] };
  const coder = await agentIn(daemon, project("shop"), params);
  await coder.write("src/coupon.ts", "export const OFF = 0.1;\n");
  await coder.submit("web.search");
  await coder.call("cost.record", { plan: coder.id, amount: 4.2, label: "model" });
  await coder.submit("web.search");
  const now = () => daemon.call("session.get", { id: coder.session.id });

  const page = await openPage(daemon, ON_PHONE);
  await page.go("plans");
  await page.getByRole("link", { name: "claude-code in shop" }).first().tap();
  await page.sees(/Blocked\. \$4.23 is spent of the \$4.25 .* raise that with Set cap/);
  await page.sees("$4.23 in all");
  await page.sees("@npm");
  await expectAccessible(page, "session");

  await page.button("Remove host").tap();
  await expect.poll(now).toMatchObject({ allowed_hosts: [] });
  await page.button("Set cap").tap();
  await page.getByLabel("No cap of its own").tap();
  await page.getByRole("dialog").getByRole("button", { name: "Set cap" }).tap();
  await page.sees("has no cap of its own now");
  expect(await now()).toMatchObject({ max_cost: null, blocked: null });

  await page.getByRole("button", { name: "Revoke", exact: true }).tap();
  await page
    .getByRole("dialog")
    .getByText(/1 file in its plan.*src\/coupon\.ts/)
    .waitFor();
  await expectAccessible(page, "revoke");
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).tap();
  await page.sees("its client is locked out");
  expect(await now()).toMatchObject({ state: "revoked", locked_out: true });
  await page.button("Readmit").tap();
  await expect.poll(now).toMatchObject({ locked_out: false });
});
