// A plan's commits, through a plain apply and its undo.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { requireProgram } from "../../../src/launcher/programs.js";
import { until } from "../../support/daemon.ts";
import { agentInRepository, REPOSITORY_STATE } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";

shareDaemons();

const BRANCHES = "git for-each-ref --format='%(refname:lstrip=2) %(subject)' refs/heads";
const commit = (subject, file = "a") =>
  `echo ${subject} >> ${file}; git add ${file}; git commit -qm ${subject}`;

const LAYOUTS = {
  "a .git folder": {},
  "a copied stage with packed refs": { setUp: "git -C main gc -q", config: { stage: "copy" } },
  "a linked worktree": { setUp: "git -C main worktree add -q ../linked", path: "linked" },
  "a submodule": { setUp: "git init -q super; git -C super submodule -q add ../main m", path: "super/m" },
  "a subfolder, in a copied stage": { path: "main/sub", config: { stage: "copy" } },
  "a shallow clone": {
    setUp: `(cd main; ${commit("second")}); git clone -q --depth 1 file://$PWD/main clone`,
    path: "clone",
  },
  "a partial clone": {
    setUp: `(cd main; ${commit("second")}; git config uploadpack.allowFilter true); git clone -q --filter=blob:none file://$PWD/main clone`,
    path: "clone",
  },
  "a clone that borrows objects": { setUp: "git clone -q --shared main clone", path: "clone/sub" },
  "a repository with SHA-256": {
    setUp: "cd main; rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first",
  },
};

test.for(Object.keys(LAYOUTS))("commits arrive in %s, and an undo leaves it as it was", async (layout) => {
  const { agent, sh } = await agentInRepository(LAYOUTS[layout]);
  const before = sh(REPOSITORY_STATE);
  const untouched = "git rev-parse --symbolic-full-name HEAD; git rev-parse HEAD; git ls-files -s";
  const head = sh(untouched);
  const tips = await agent.shell(
    `${commit("one")}; git rev-parse HEAD; git checkout -qb fix/it; ${commit("two", "new")}; git rev-parse HEAD`,
  );
  expect(await agent.listed()).toEqual({ "fix/it": ["two", "one"], "toolward/PLAN": ["one"] });
  expect(sh(REPOSITORY_STATE)).toBe(before);

  await agent.apply();
  expect(sh(`git rev-parse toolward/${agent.id} fix/it; git fsck 2>&1`)).toBe(tips);
  expect(sh(untouched)).toBe(head);
  expect(sh("git status --short")).toBe(" M a\n?? new\n");

  await agent.undo();
  expect(sh(REPOSITORY_STATE)).toBe(before);
});

test.for(["main", "main/sub"])("in %s, the user may commit, amend and run gc meanwhile", async (path) => {
  const { agent, sh } = await agentInRepository({
    path,
    setUp: `cd main; ${commit("second", "b")}; git branch old $(git commit-tree -m old HEAD:)`,
  });
  await agent.shell(`git checkout -qb work; ${commit("one")}; git pack-refs --all; git repack -adq`);
  sh(`git commit -q --amend -m amended; git branch -qD old; ${commit("mine", "b")}; git gc -q`);
  expect(await agent.listed()).toEqual({ work: ["one", "second"] });
  await agent.apply();
  expect(sh(`${BRANCHES}; git fsck --no-dangling 2>&1`)).toBe("main mine\nwork one\n");
});

const GIT_WITH_REFTABLE = {
  title: "git 2.45",
  command: "git",
  condaSpec: "git>=2.45",
  oldest: [2, 45],
  remedy: "install a git that is that new",
};

test("commits arrive in a reftable that the user has since rewritten", { timeout: 600_000 }, async () => {
  vi.stubEnv("PATH", `${dirname(requireProgram(GIT_WITH_REFTABLE))}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const { agent, sh } = await agentInRepository({
    setUp:
      "git clone -q --ref-format=reftable main clone; seq -f 'create refs/tags/%g HEAD' 500 | git -C clone update-ref --stdin",
    path: "clone",
  });
  await agent.shell(`git checkout -qb work; ${commit("one")}`);
  sh(`${commit("mine", "b")}; git gc -q`);
  await agent.apply();
  expect(sh(BRANCHES)).toBe("main mine\nwork one\n");
});

test("the list follows a running process, a restart and a rollback", async () => {
  const { agent, daemon } = await agentInRepository();
  await agent.shell(`git branch no-commits; ${commit("one")}`);
  await agent.run("shell.start", { command: `${commit("two")}; sleep 1000` });
  await until(async () => (await agent.listed())["toolward/PLAN"].length === 2);
  const diff = await agent.diff();
  await daemon.crashAndRestart();
  expect(await agent.diff()).toEqual(diff);
  const [first] = await agent.checkpoints();
  await daemon.call("plan.rollback", { id: agent.id, checkpoint: first.id });
  expect(await agent.listed()).toEqual({});
});

test("a name that is taken, misleading or odd gives way to one of the plan's", async () => {
  const { agent, sh } = await agentInRepository({
    setUp: "cd main; git branch dev; git tag v1; git update-ref refs/remotes/origin/main HEAD",
  });
  const names = ["dev", "taken", "folder", "file/below", "v1", "origin/main", "a$(b)", "-x", "fine"];
  await agent.shell(
    `for name in ${names.map((it) => `'${it}'`).join(" ")}; do git update-ref "refs/heads/$name" $(git commit-tree -p HEAD -m "on $name" HEAD:); done
    git checkout -q --detach; ${commit("detached")}`,
  );
  sh("git branch taken; git branch folder/below; git branch file");
  const mine = sh(BRANCHES);
  expect(await agent.listed()).toEqual({
    fine: ["on fine"],
    "toolward/PLAN": ["detached"],
    "toolward/PLAN-a-b": ["on a$(b)"],
    "toolward/PLAN-dev": ["on dev"],
    "toolward/PLAN-file-below": ["on file/below"],
    "toolward/PLAN-folder": ["on folder"],
    "toolward/PLAN-origin-main": ["on origin/main"],
    "toolward/PLAN-taken": ["on taken"],
    "toolward/PLAN-v1": ["on v1"],
    "toolward/PLAN-x": ["on -x"],
  });
  sh("git branch toolward");
  expect((await agent.apply()).applied.branches).toContain(`toolward-${agent.id}`);
  expect(sh(`${BRANCHES} | grep -v -e ^toolward -e ^fine`)).toBe(mine);
});

test("commits on an unborn branch leave it unborn", async () => {
  const { agent, sh } = await agentInRepository({ setUp: "git init -q empty", path: "empty" });
  await agent.shell(commit("one"));
  await agent.apply();
  expect(sh(`${BRANCHES}; git status -sb`)).toBe(
    `toolward/${agent.id} one\n## No commits yet on main\n?? a\n`,
  );
});

test.for([
  ["a commit", "true", []],
  [
    "a merge",
    "git merge -q --no-ff --no-commit $(git commit-tree -p HEAD -m side HEAD:) 2>/dev/null",
    ["side"],
  ],
])("%s does not delete files that the plan could not see", async ([, start, merged]) => {
  const { agent, sh } = await agentInRepository({ profile: { guards: { hidden_paths: ["/b"] } } });
  await agent.shell(`${start}; rm .git/index sub/a; echo 2 > a; git add -A; git commit -qm all`);
  expect(await agent.listed()).toEqual({
    "toolward/PLAN": ["Restore the files that were hidden from the agent", "all", ...merged],
  });
  await agent.apply();
  expect(sh(`git diff --name-status main toolward/${agent.id}`)).toBe("M\ta\nD\tsub/a\n");
});

test("a commit that Toolward adds is the same after a restart, so that a digest still holds", async () => {
  const { agent, daemon } = await agentInRepository({ profile: { guards: { hidden_paths: ["/b"] } } });
  await agent.shell("git rm -q --cached b; git commit -qm one");
  const { digest, branches } = await agent.diff();
  const second = Math.floor(Date.now() / 1000);
  await daemon.crashAndRestart();
  await until(() => Math.floor(Date.now() / 1000) > second);
  expect(branches[0].commit_count).toBe(2);
  await daemon.call("plan.apply", { id: agent.id, digest });
});

test("after an apply that leaves the plan open, only newer commits are listed, until it is undone", async () => {
  const { agent, daemon } = await agentInRepository();
  await agent.shell(`git checkout -qb work; ${commit("one")}; touch x.log`);
  await daemon.call("plan.apply", { id: agent.id, skip_ignored: true });
  expect(await agent.listed()).toEqual({});
  await agent.shell("git commit -q --allow-empty -m two");
  expect(await agent.listed()).toEqual({ "toolward/PLAN": ["two"] });
  await agent.undo();
  expect(await agent.listed()).toEqual({ work: ["two", "one"] });
});

test("an undo keeps a branch that has moved, is checked out or is being rebased", async () => {
  const { agent, sh } = await agentInRepository();
  await agent.shell(
    `for it in moved shown rebased unused; do git branch $it $(git commit-tree -p HEAD -m $it HEAD:); done`,
  );
  await agent.apply();
  sh(`git branch -f moved main; git worktree add -q ../shown shown; git worktree add -q ../rebased rebased
    git -C ../rebased rebase -q --exec false main 2>/dev/null || true`);
  expect((await agent.undo()).undone).toMatchObject({
    branches: ["unused"],
    kept_branches: ["moved", "rebased", "shown"],
  });
  expect(sh(BRANCHES)).toBe("main first\nmoved first\nrebased rebased\nshown shown\n");
  expect(sh("git log -1 --format=%s TOOLWARD_UNDO_HEAD")).toBe("unused\n");
});

test("if one branch cannot be made, none is, and no file changes", async () => {
  const { agent, sh } = await agentInRepository();
  await agent.shell(`git checkout -qb one; ${commit("one")}; git checkout -qb two; ${commit("two")}`);
  const before = sh(`touch .git/refs/heads/one.lock; git status --short; ${BRANCHES}`);
  await expect(agent.apply()).rejects.toThrow("one.lock");
  expect(sh(`git status --short; ${BRANCHES}; rm .git/refs/heads/one.lock`)).toBe(before);
  expect((await agent.apply()).applied.branches).toEqual(["two", "one"]);
});

test("a plan that ran git init leaves a repository, which an undo removes unless it has been used", async () => {
  const { agent, another, sh, workspace } = await agentInRepository({ setUp: "mkdir new", path: "new" });
  const start = `git init -q; git config alias.planted status; ${commit("one")}; echo left > over`;
  await agent.shell(start);
  await agent.apply();
  expect(sh("git status -sb; git log --format=%s; git config alias.planted || true; ls -A")).toBe(
    "## main\n?? over\none\n.git\na\nover\n",
  );
  await agent.undo();
  expect(sh("ls -A")).toBe("");

  const second = await another();
  await second.shell(start);
  await second.apply();
  sh("git remote add origin ../main");
  expect((await second.undo()).undone.kept_branches).toEqual(["main"]);
  expect(existsSync(join(workspace, ".git/config"))).toBe(true);
});

test.for([
  [
    "a repository that the plan made in a folder",
    {},
    `git init -q inner; cd inner; ${commit("one")}`,
    "inner/.git",
  ],
  [
    "a repository that the plan made in a subfolder's workspace",
    { path: "main/sub" },
    `git init -q; ${commit("one")}`,
    ".git",
  ],
  [
    "a submodule of a linked worktree",
    {
      setUp: `git clone -q main super; cd super; git submodule -q add ../main m; git commit -qm m
        git worktree add -q ../linked; git -C ../linked submodule -q update --init`,
      path: "linked",
    },
    `cd m; ${commit("one")}`,
    ".git/modules/m",
  ],
])("the commits of %s are named as left behind", async ([, layout, command, folder]) => {
  const { agent } = await agentInRepository(layout);
  await agent.shell(command);
  expect((await agent.apply()).applied).toMatchObject({
    branches: [],
    warnings: [
      `The commits of other repositories in the workspace are not applied, only their files: ${folder}.`,
    ],
  });
});

test("no repository is made in a folder that the user's repository ignores", async () => {
  const { agent, sh } = await agentInRepository({ setUp: "mkdir main/x.log", path: "main/x.log" });
  await agent.shell(`git init -q; ${commit("one")}`);
  expect((await agent.apply()).applied.warnings).toEqual([
    expect.stringContaining("of its own inside yours"),
  ]);
  expect(sh(`ls -A; ${BRANCHES}`)).toBe("a\nmain first\n");
});
