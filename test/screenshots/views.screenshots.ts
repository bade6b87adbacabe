import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../support/daemon.ts";
import { startFullNight } from "../support/full-night.ts";
import { expectAccessible, openPage } from "../support/page.ts";
import { ROOT } from "../support/system.ts";

const FOLDER = process.env.SCREENSHOTS ?? "";
const TIMEOUT_MS = 900_000;

/** The address of each view, by the name of its pictures. */
async function viewsOf({ daemon, coder, previewer, research, proofreader, editor, support, wrapped }) {
  const { approvals } = await daemon.call("approval.list");
  const inbox = approvals.map(({ kind, id }) => [`inbox-${kind}`, `inbox?approval=${id}`]);
  const [refusal] = await daemon.events({ plan: support.plan.id, type: "job.denied" });
  const failed = (await daemon.call("job.list", { plan: coder.id })).jobs
    .filter(({ tool }) => tool === "shell.exec")
    .at(-2);
  return {
    ...Object.fromEntries(inbox),
    overview: "overview",
    sessions: "sessions",
    "session-blocked": `sessions/${research.session.id}`,
    plans: "plans",
    "plan-story": `plans/${coder.id}`,
    "plan-job": `plans/${coder.id}?open=${failed.id}`,
    "plan-changes": `plans/${coder.id}/changes`,
    "plan-profile": `plans/${coder.id}/profile`,
    "plan-server": `plans/${previewer.id}`,
    "plan-wrapped": `plans/${wrapped}`,
    "plan-screen": `plans/${wrapped}/screen`,
    "plan-applied": `plans/${proofreader.id}/changes`,
    "plan-partly-applied": `plans/${editor.id}/changes`,
    report: "report",
    audit: "audit?routine=hidden",
    "audit-search": `audit?find=support-desk&open=${refusal.seq}&before=${refusal.seq + 1}`,
    "policy-tools": "policy",
    "policy-profiles": "policy/profiles",
    "policy-grants": "policy/grants",
    "policy-explain": `policy/explain?job=${refusal.job}`,
  };
}

/** Loads the view anew, and waits until it has its data and its buttons take a press. */
async function show(page, path) {
  await page.go(path);
  await page.reload();
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
  await page.waitForTimeout(700);
}

/** One view's faults do not keep the others from being pictured. */
async function picture(page, name, path) {
  await show(page, path);
  await page.screenshot({ path: join(FOLDER, `${name}-whole.png`), fullPage: true });
  await expect.soft(expectAccessible(page, name), name).resolves.toBeUndefined();
}

test("every view, after a night of several agents", { timeout: TIMEOUT_MS }, async () => {
  const night = await startFullNight();
  const views = await viewsOf(night);
  const page = await openPage(night.daemon);
  writeFileSync(join(FOLDER, "report.md"), (await night.daemon.cli(["report"])).stdout);

  await show(page, views["inbox-apply"]);
  await page.screenshot({ path: join(FOLDER, "supervisor.png") });
  copyFileSync(join(FOLDER, "supervisor.png"), join(ROOT, "docs/guide/supervisor.png"));
  for (const [name, path] of Object.entries(views)) await picture(page, name, path);
});

test("the first views, before any agent has come", { timeout: TIMEOUT_MS }, async () => {
  const page = await openPage(await startDaemon());
  for (const path of ["inbox", "overview", "report"]) await picture(page, `empty-${path}`, path);
});
