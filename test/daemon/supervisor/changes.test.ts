import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { startOffline } from "../../support/jail-network.ts";
import { startAuthority, startGuardedRemote } from "../../support/remote-server.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, GIT, sh } from "../../support/workspace.ts";

test("the report tells each kind of apply apart, by project, and names a command for all that waits", async () => {
  const { url } = await startGuardedRemote(await startAuthority());
  const daemon = await startDaemon({ config: { mcp_servers: { far: { url } } } });
  const [shop, site] = [scratch({ a: "old\n" }), scratch()];
  sh(shop, `${GIT} init -q . && git add . && ${GIT} commit -qm first`);
  async function writer(name, workspace, ...paths) {
    const agent = await agentIn(daemon, workspace, { name });
    for (const path of paths) await agent.write(path, "new\n");
    return agent;
  }
  await daemon.call("plan.apply", { id: (await writer("brancher", shop, "b")).id, branch: "topic" });
  const undone = await writer("undone", shop, "c", "d");
  await undone.apply();
  await undone.undo();
  const committer = await writer("committer", shop);
  await committer.shell(`git checkout -qb empty && ${GIT} commit -q --allow-empty -m 'No file'`);
  const stepper = await writer("stepper", site, "1", "2", "3");
  for (const path of ["1", "2"]) await daemon.call("plan.apply", { id: stepper.id, paths: [path] });
  await stepper.undo();
  await (await writer("idle", site)).apply();
  await daemon.call("session.pause", { id: stepper.session.id });
  const looper = await daemon.agent({ name: "looper", profile: { guards: { max_consecutive_failures: 1 } } });
  await looper.submit("missing");
  await daemon.call("plan.pause", { id: committer.id });
  await daemon.call("daemon.pause");

  const [, waiting, changed] = (await daemon.cli(["report"])).stdout
    .replaceAll(/ \(\d{4}-.*\)/g, "")
    .split(/^## /m);
  for (const text of [
    "1 blocked session, 1 paused session, 1 paused plan, 2 plans with staged work, 1 login and the pause of all work.",
    "All work is paused\n  - Run `toolward resume`",
    "`far` needs a login\n  - Run `toolward mcp login far`",
    `\`stepper\` is paused\n  - Run \`toolward session resume ${stepper.session.id} --only pause\``,
    "`stepper` has 2 changed files that nobody has applied\n  - added `2`\n  - added `3`\n",
    "`committer` has 1 commit that nobody has applied",
    "A plan of `committer` is paused",
    "`looper` is stopped by its breaker",
    `toolward session resume ${looper.session.id}`,
  ])
    expect(waiting).toContain(text);
  const [summary, ofSite, ofShop] = changed.split(/^### /m);
  expect(summary).toContain("2 plans applied and 1 plan undone.");
  expect(ofSite).toContain(site);
  expect(ofSite).toContain(
    "**partly undone** `stepper`: 1 file was applied, then 1 file was applied, then 1 file was changed back by an undo\n  - The plan is still open.\n  - added `1`\n  - Run",
  );
  expect(ofShop).toContain(
    "**undone** `undone`: 2 files were applied, then 2 files were changed back by an undo\n- ",
  );
  expect(ofShop).toContain(
    "**on a branch** `brancher`: its work was put on the branch `topic`\n  - branch `topic`: 1 commit",
  );

  // A project that is gone takes nothing else with it.
  for (const folder of [shop, site]) rmSync(folder, { recursive: true });
  const { code, stdout } = await daemon.cli(["report"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("`stepper` has 2 changed files")]);
});

test("a command's error shows in the report and the log, and a host that a grant allows needs no command", async () => {
  const daemon = await startOffline();
  const agent = await agentIn(daemon, scratch(), { name: "ada" });
  for (const command of ["true", "curl -s https://docs.test/; exit 2"])
    await agent.run("shell.exec", { command });
  const printed = async (...args) => (await daemon.cli(args)).stdout;
  const report = await printed("report");
  expect(report).toContain("2 succeeded. Of those that succeeded, 1 command exited with an error.");
  expect(report).toContain("`ada`, 2 jobs, 1 exited with an error");
  expect(report).toContain("--allow-host docs.test");
  expect(await printed("audit", "search", "shell.exec")).toContain("shell.exec exited with 2.  curl -s");

  const [{ id }] = (await daemon.call("approval.list")).approvals;
  await daemon.call("approval.decide", { id, decision: "approve", remember: "plan" });
  const { refused_hosts } = await daemon.call("activity.report", { since: "2000-01-01T00:00:00Z" });
  expect(refused_hosts.map(({ host, entry }) => [host, entry])).toEqual([["docs.test", undefined]]);
});
