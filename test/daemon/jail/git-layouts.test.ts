// git in a workspace whose repository lies outside it.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { gitUser } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch, writeFiles } from "../../support/system.ts";
import { describeTree } from "../../support/workspace.ts";

shareDaemons();

const USER = { ".gitconfig": '[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n' };
const FILES = { "main/top": "top\n", "main/.gitignore": "*.log\nscratch/\n", "main/a [1]/b/file": "one\n" };
const SUBFOLDER = "a [1]/b";

/** How each layout is made from the repository `main`, its workspace, and a tracked file in that. */
const LAYOUTS = {
  "a linked worktree": ["git -C main worktree add -q ../linked", "linked", "top"],
  "a worktree inside its bare repository": [
    "git clone -q --bare main bare; git -C bare worktree add -q wt",
    "bare/wt",
    "top",
  ],
  "a submodule": ["git init -q super; git -C super submodule -q add ../main lib/m", "super/lib/m", "top"],
  "a subfolder": ["", `main/${SUBFOLDER}`, "file"],
  "a subfolder of a detached worktree": [
    "git -C main worktree add -q --detach ../linked",
    `linked/${SUBFOLDER}`,
    "file",
  ],
  "a subfolder of a clone that borrows objects": [
    "git clone -q --shared main clone",
    `clone/${SUBFOLDER}`,
    "file",
  ],
  "a subfolder with a split index": ["git -C main update-index --split-index", `main/${SUBFOLDER}`, "file"],
};

async function repository(setUp = "", config = undefined) {
  const user = await gitUser(USER, config);
  const root = scratch(FILES);
  user.sh(root, `(cd main; git init -q; git add .; git commit -qm first; git tag v1)\n${setUp}`);
  return { user, root, subfolder: join(root, "main", SUBFOLDER) };
}

/** Resolves once the plan's jail has stopped, which `jail.idle_s` makes it do at once. */
const jailStopped = (user) =>
  until(() => user.sh("/", `pgrep -P ${user.daemon.pid} -x bwrap || true`) === "");

test.for(Object.keys(LAYOUTS))("git works in %s, and the real repository is not written", async (layout) => {
  const [setUp, path, file] = LAYOUTS[layout];
  const { user, root } = await repository(setUp);
  const workspace = join(root, path);
  user.sh(workspace, `echo mine >> ${file}; touch new x.log`);
  const questions =
    "git status --short --branch; git log --decorate; git diff; git for-each-ref; git describe --tags";
  const outside = user.sh(workspace, questions);
  const before = describeTree(root);

  const agent = await user.agentIn(workspace);
  expect(await agent.shell(questions)).toBe(outside);
  expect((await agent.run("git.status")).files).toEqual([
    { path: file, status: " M" },
    { path: "new", status: "??" },
  ]);
  expect((await agent.run("git.diff", { path: file })).patch).toContain(`--- a/${file}\n+++ b/${file}\n`);
  await agent.shell("git checkout -qb work && git add -A && git commit -qam second");
  expect(await agent.shell("git show --format= --name-status | cut -c1 | sort; git fsck")).toBe("A\nM\n");
  expect(await agent.run("git.status")).toEqual({ branch: "work", files: [] });
  expect((await agent.run("git.log", { path: file })).commits).toMatchObject([
    { subject: "second" },
    { subject: "first" },
  ]);
  expect(await agent.changes()).toEqual([]);
  expect(describeTree(root)).toBe(before);
});

test("in a subfolder, git changes branches and merges though the rest of the files are not there", async () => {
  const { user, subfolder } = await repository(
    "cd main; git checkout -qb other; echo 2 | tee top added a*/b/file; git add .; git commit -qm other; git checkout -q main",
    { stage: "copy" },
  );
  const agent = await user.agentIn(subfolder);
  expect(
    await agent.shell("git checkout -q other; cat file; git checkout -q main 2>/dev/null; cat file"),
  ).toBe("2\none\n");
  await agent.shell("touch new; git add new; git commit -qm new; git merge -q --no-edit other");
  expect(await agent.shell("echo 3 > file; git stash -q; git status --short; git show HEAD:added")).toBe(
    "2\n",
  );
});

test("a conflict elsewhere in the repository shows as it does outside", async () => {
  const { user, subfolder } = await repository(
    `cd main; git checkout -qb other; echo 2 > top; git commit -qam other
    git checkout -q main; echo 3 > top; git commit -qam main; git merge other || true`,
  );
  const agent = await user.agentIn(subfolder);
  expect(await agent.shell("git status --short")).toBe("UU ../../top\n");
});

test("submodules in such a workspace work too", async () => {
  const { user, root } = await repository(
    `git init -q super; cd super; git submodule -q add ../main pkg/m; git submodule -q add ../main other
    git commit -qm super; git submodule -q deinit other`,
  );
  const before = describeTree(root);
  const agent = await user.agentIn(join(root, "super/pkg"));
  await agent.shell("cd m; echo 2 > top; git commit -qam inner");
  expect((await agent.run("git.status")).files).toEqual([{ path: "m", status: " M" }]);
  expect(describeTree(root)).toBe(before);
});

test("the jail shows no credentials and no other files of the repository, and its programs run only in the jail", async () => {
  const { user, root, subfolder } = await repository(
    `cd main; echo SECRET | tee .env top .git/FETCH_HEAD; echo '* filter=mark' > .git/info/attributes
    git remote add origin https://me:SECRET@example.com/r; git config http.extraHeader SECRET
    printf '#!/bin/sh\\ntouch %s/ran\\n' "$PWD" > .git/hooks/post-index-change; chmod +x .git/hooks/*
    for key in core.fsmonitor core.pager filter.mark.clean; do git config $key "$PWD/.git/hooks/post-index-change"; done
    touch -d '1 hour ago' .git/index`,
  );
  const agent = await user.agentIn(subfolder);
  expect(await agent.shell(`git remote get-url origin; ls -A ../..; grep -rl SECRET ${root} ~ || true`)).toBe(
    "https://example.com/r\n.git\na [1]\n",
  );
  const write = await agent.run("shell.exec", {
    command: "touch $(cat ../../.git/objects/info/alternates)/x",
  });
  expect(write.stderr).toContain("Read-only file system");
  expect(existsSync(join(root, "main/ran"))).toBe(false);
});

test("a .git file that names another folder's repository shows nothing of it", async () => {
  const { user, root } = await repository(
    "git -C main worktree add -q ../linked; git init -q super; git -C super submodule -q add ../main m",
  );
  const forgeries = [
    ...["main/.git", "main/.git/worktrees/linked", "super/.git/modules/m"].map((it) => () => ({
      ".git": `gitdir: ${root}/${it}\n`,
    })),
    (workspace) => ({
      ".git": "gitdir: own\n",
      "own/HEAD": "ref: refs/heads/main\n",
      "own/commondir": `${root}/main/.git\n`,
      "own/gitdir": `${workspace}/.git\n`,
    }),
  ];
  for (const forgery of forgeries) {
    const workspace = scratch();
    writeFiles(workspace, forgery(workspace));
    expect(user.sh(workspace, "git log --format=%s")).toBe("first\n");
    const agent = await user.agentIn(workspace);
    expect((await agent.submit("git.log")).error.message).toContain("The jail does not show the repository");
    expect(await agent.shell(`ls -d ${root} /.jail/git-objects 2>/dev/null || true`)).toBe("");
  }
});

test("a repository that ignores the workspace, or holds the whole home, is not shown", async () => {
  const { user, root } = await repository("git init -q ~");
  for (const [workspace, reason] of [
    [join(root, "main/scratch/x"), "it ignores the workspace's folder"],
    [join(user.home, "project"), "it holds the user's whole home folder"],
  ]) {
    mkdirSync(workspace, { recursive: true });
    expect((await (await user.agentIn(workspace)).submit("git.log")).error.message).toContain(reason);
  }
});

test("a plan follows the user's commits until it has its own, and keeps those when its jail stops", async () => {
  const { user, subfolder } = await repository("", { jail: { idle_s: 0.05 } });
  const agent = await user.agentIn(subfolder);
  const subjects = () => agent.shell("git status --short; git log --format=%s");
  const commitOutside = async (subject) => {
    await jailStopped(user);
    user.sh(subfolder, `git commit -q --allow-empty -m ${subject}`);
  };
  expect(await subjects()).toBe("first\n");
  await commitOutside("second");
  expect(await subjects()).toBe("second\nfirst\n");
  await agent.shell("git commit -q --allow-empty -m own");
  await commitOutside("third");
  expect(await subjects()).toBe("own\nsecond\nfirst\n");
  await user.daemon.crashAndRestart();
  await until(() => agent.call("plan.get", { id: agent.id }).catch(() => false));
  expect(await subjects()).toBe("own\nsecond\nfirst\n");
});

test("a repository with too many submodules is not shown", async () => {
  const { user, subfolder } = await repository(
    `git init -q --template= model; git -C model config core.worktree "$PWD/main/a [1]/b"; mkdir main/.git/modules
    for it in {0..200}; do cp -r model/.git main/.git/modules/$it; done`,
  );
  const agent = await user.agentIn(subfolder);
  expect((await agent.submit("git.log")).error.message).toContain("more than 200 submodules");
});

test.each([
  ["the usual global ignore file", { ".config/git/ignore": "notes/" }, ""],
  [
    "the file that the user's settings name",
    { ".gitconfig": "[core]\nexcludesFile = ~/mine", mine: "notes" },
    "",
  ],
  ["a line of .gitignore that is not committed", {}, "echo notes/ >> .gitignore"],
])("a folder that is ignored by %s gets no history", async (_, files, change) => {
  const user = await gitUser(files);
  const root = scratch({ ".gitignore": "*.log\n" });
  user.sh(root, `git init -q; git add .; git commit -qm first; mkdir -p notes/x\n${change}`);
  user.sh(root, `git config core.fsmonitor 'touch ${root}/ran; false'`);
  const agent = await user.agentIn(join(root, "notes/x"));
  expect((await agent.submit("git.log")).error.message).toContain("it ignores the workspace's folder");
  expect(user.sh(root, "ls")).toBe("notes\n");
});
