// The branches that an apply makes, and that its undo removes.
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { gitUser } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { steppingGit } from "../../support/stepping-git.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, GIT, sh as shell } from "../../support/workspace.ts";

shareDaemons();

const BRANCHES = "git for-each-ref --format='%(refname:short)' refs/heads";
const WORKING = "cat a; git status --porcelain --ignored; git rev-parse HEAD; git symbolic-ref HEAD";

async function start() {
  const user = await gitUser({ ".gitconfig": "[user]\nname = user\nemail = user@example.com\n" });
  const workspace = scratch({ a: "a0\n", ".gitignore": "node_modules\n" });
  const sh = (command) => user.sh(workspace, command);
  sh("git init -qb main; git add .; git commit -qm first");
  return { daemon: user.daemon, sh, agent: await user.agentIn(workspace) };
}

test("an apply as a branch leaves the working files alone, also when it is approved after a restart", async () => {
  const { daemon, sh, agent } = await start();
  await agent.shell("echo a1 > a; git commit -qam one; echo b > b; mkdir node_modules; touch node_modules/p");
  sh("echo mine > a; git add a");
  const before = sh(WORKING);
  for (const branch of ["main", "no..name"])
    await expect(daemon.call("plan.apply", { id: agent.id, branch })).rejects.toThrow(branch);
  const { digest } = await daemon.call("plan.diff", { id: agent.id });
  const { approval: id } = await agent.call("plan.apply", { id: agent.id, branch: "night", digest });
  expect((await daemon.call("approval.get", { id })).input).toMatchObject({
    scope: { branch: "night" },
    branches: [{ name: "night", commit_count: 2 }],
  });
  expect(sh(BRANCHES)).toBe("main\n");
  await daemon.crashAndRestart();
  await daemon.call("approval.decide", { id, decision: "approve" });
  expect([sh(WORKING), sh("git show night:a night:b")]).toEqual([before, "a1\nb\n"]);
  expect(await daemon.events({ type: "plan.applied" })).toMatchObject([
    { context: { files: 0, branches: ["night"], warnings: [expect.stringContaining("node_modules")] } },
  ]);
  expect((await daemon.cli(["plan", "undo", agent.id])).stdout).toContain("Branches removed: night");
  expect([sh(WORKING), sh(BRANCHES)]).toEqual([before, "main\n"]);
});

test("commits come with all but an apply of paths, and an undo keeps a branch that has moved", async () => {
  const { daemon, sh, agent } = await start();
  await agent.shell(`git switch -qc one; echo a1 > a; git commit -qam one; git switch -qc two
    echo b > b; git add b; git commit -qm two; mkdir node_modules; touch node_modules/p`);
  await daemon.call("plan.apply", { id: agent.id, paths: ["a"] });
  expect(sh(BRANCHES)).toBe("main\n");
  const { stdout } = await daemon.cli(["plan", "apply", agent.id, "--skip-ignored"]);
  expect([stdout, sh(BRANCHES)]).toEqual([expect.stringContaining("made: two, one"), "main\none\ntwo\n"]);
  expect(await agent.apply()).toMatchObject({ state: "applied", applied: { files: 1, branches: [] } });

  await agent.undo();
  sh("git branch -f two main");
  expect((await agent.undo()).undone).toMatchObject({ branches: ["one"], kept_branches: ["two"] });
  expect(sh(BRANCHES)).toBe("main\ntwo\n");
});

test("if a branch cannot be made, the files are taken back", async () => {
  const { sh, agent } = await start();
  await agent.shell("git switch -qc one; echo a1 > a; git commit -qam one");
  const before = sh(WORKING);
  sh("touch .git/refs/heads/one.lock");
  await expect(agent.apply()).rejects.toThrow("nothing was changed");
  expect([sh(WORKING), sh(BRANCHES)]).toEqual([before, "main\n"]);
  sh("rm .git/refs/heads/one.lock");
  expect(await agent.apply()).toMatchObject({ applied: { files: 1, branches: ["one"] } });
});

test("an apply that is held up delays one in a nested workspace, and no other", async () => {
  const git = steppingGit();
  const daemon = await startDaemon({ env: git.env });
  const workspace = scratch({ "inner/a": "" });
  shell(workspace, `${GIT} init -q; git add .; ${GIT} commit -qm first`);
  const [held, nested, other] = await Promise.all(
    [workspace, join(workspace, "inner"), scratch()].map((folder) => agentIn(daemon, folder)),
  );
  await held.shell(`git switch -qc one; ${GIT} commit -q --allow-empty -m one`);
  for (const agent of [nested, other]) await agent.write("b", "b");

  const { pid, outcome } = await git.stopAt(1, held.apply);
  const waiting = nested.apply();
  await other.apply();
  await other.undo();
  expect(await daemon.events({ plan: nested.id, type: "plan.apply_admitted" })).toEqual([]);
  process.kill(pid, "SIGCONT");
  expect([await outcome, await waiting]).toMatchObject([{ state: "applied" }, { state: "applied" }]);
});
