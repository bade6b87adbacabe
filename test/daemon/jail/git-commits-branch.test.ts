// `plan.apply` with `branch`: all of a plan's work as commits, and none of it in the working files.
import { expect, test } from "vitest";
import { agentInRepository, REPOSITORY_STATE } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { describeTree } from "../../support/workspace.ts";

shareDaemons();

test.for([
  ["main", "", ""],
  ["main/sub", "", "sub/"],
  ["linked", "git -C main worktree add -q ../linked", ""],
])(
  "in %s, the branch has the plan's commits and the rest of its changes, and not the user's",
  async ([path, setUp, prefix]) => {
    const { agent, sh } = await agentInRepository({ path, setUp });
    const before = sh(`echo mine >> b; echo mine > untracked; ${REPOSITORY_STATE}`);
    await agent.shell(`echo 1 | tee committed dropped >/dev/null; git add committed dropped; git commit -qm one
    rm a dropped; mkdir a empty; echo x > 'a/:é'; chmod +x a/*; ln -s b link; echo 1 > x.log`);
    await agent.applyAs("agent/one");
    expect(sh("git log --format='%an %s' agent/one")).toBe(
      `Ada Uncommitted changes of plan ${agent.id}\nAda one\nAda first\n`,
    );
    expect(
      sh(
        "git -c core.quotepath=off diff --no-renames --summary HEAD agent/one; git diff HEAD agent/one -- b",
      ),
    ).toBe(
      [
        "delete mode 100644 a",
        "create mode 100755 a/:é",
        "create mode 100644 committed",
        "create mode 120000 link",
      ]
        .map((line) => ` ${line.replace(/(?<=\d )/, prefix)}\n`)
        .join(""),
    );
    expect(sh(`(${REPOSITORY_STATE}) | grep -v agent/one`)).toBe(before);
    await agent.undo();
    expect(sh(REPOSITORY_STATE)).toBe(before);
  },
);

test("file tools alone are enough, and git's rules for ignoring and for line endings hold", async () => {
  const { agent, sh } = await agentInRepository({
    setUp: `cd main; printf 'old\\r\\n' > old.auto; touch kept.log; git add -f .; git commit -qm second
      printf '*.txt text\\n*.auto text=auto\\n' > .gitattributes; echo excluded >> .git/info/exclude
      mkdir -p ~/.config/git; echo global > ~/.config/git/ignore`,
  });
  for (const path of [
    "new.txt",
    "new.bin",
    "old.auto",
    "kept.log",
    "x.log",
    "excluded",
    "global",
    "sub/build/x",
  ])
    await agent.write(path, "new\r\n");
  await agent.write("sub/.gitignore", "build/\n");
  await agent.applyAs("tools");
  expect(sh("git diff --name-only main tools")).toBe(
    "kept.log\nnew.bin\nnew.txt\nold.auto\nsub/.gitignore\n",
  );
  expect(sh("git show tools:new.txt tools:new.bin tools:old.auto")).toBe("new\nnew\r\nnew\r\n");
});

test("five plans leave five branches at once", async () => {
  const { agent, another, sh } = await agentInRepository();
  const before = sh(REPOSITORY_STATE);
  const agents = [agent, ...(await Promise.all([1, 2, 3, 4].map(another)))];
  await Promise.all(agents.map((it, number) => it.shell(`echo ${number} > a; git commit -qam ${number}`)));
  await Promise.all(agents.map((it, number) => it.applyAs(`agent/${number}`)));
  expect(sh("git show agent/{0..4}:a; git rev-list --all --count; git status --short")).toBe(
    "0\n1\n2\n3\n4\n6\n",
  );
  await Promise.all(agents.map((it) => it.undo()));
  expect(sh(REPOSITORY_STATE)).toBe(before);
});

test("the branch starts before a commit of the user's that the plan has not seen, so a merge shows the conflict", async () => {
  const { agent, sh } = await agentInRepository();
  sh("echo seen > b; git commit -qam seen");
  await agent.shell("echo agent | tee -a a b");
  sh("echo unseen > a; git commit -qam unseen");
  await agent.applyAs("late");
  expect(sh("git log --format=%s late~; git merge late | grep -c CONFLICT")).toBe("seen\nfirst\n1\n");
});

test("the plan's commits are found though the user has switched branch, and its side branches arrive too", async () => {
  const { agent, sh } = await agentInRepository();
  await agent.shell(
    "git branch side $(git commit-tree -p HEAD -m side HEAD:); echo 2 > a; git commit -qam one; git branch contained; echo 2 > b",
  );
  sh("git checkout -qb elsewhere");
  expect((await agent.applyAs("all")).applied.branches).toEqual(["all", "side"]);
  expect(sh("git log --format=%s all~; git show all:b")).toBe("one\nfirst\n2\n");
});

test("the user's edits stay where the agent has committed them", async () => {
  const { agent, sh } = await agentInRepository({ setUp: "echo mine > main/a" });
  await agent.shell("git commit -qam tidy");
  sh("echo later > a");
  await agent.applyAs("tidy");
  expect(sh("git log -1 --format=%s tidy; git show tidy:a")).toBe("tidy\nmine\n");
});

test("a name that is invalid or taken is refused, and nothing changes", async () => {
  const { agent, workspace } = await agentInRepository({ setUp: "git -C main branch a/b" });
  await agent.write("new", "new");
  const before = describeTree(workspace);
  for (const name of [
    "",
    "-f",
    "HEAD",
    "@",
    "@{-1}",
    "a b",
    "a..b",
    "x.lock",
    "x/",
    ".x",
    "x\ny",
    "refs/heads/x",
    "x".repeat(201),
  ])
    await expect(agent.applyAs(name)).rejects.toThrow(
      `${JSON.stringify(name).slice(0, 80)}`.concat(name.length > 80 ? "…" : "", " is no valid name"),
    );
  await expect(agent.applyAs("main")).rejects.toThrow('The branch "main" already exists');
  await expect(agent.applyAs("a")).rejects.toThrow('"a" cannot be made beside the branch "a/b"');
  await expect(agent.applyAs("main/x")).rejects.toThrow('beside the branch "main"');
  expect(describeTree(workspace)).toBe(before);
  expect(await agent.changes()).toEqual(["added new"]);
});

test.for([
  [
    "a workspace in no repository",
    { setUp: "mkdir plain", path: "plain" },
    "new",
    "plain is in no git repository",
  ],
  ["a plan with only ignored files", {}, "x.log", "has nothing to put on the branch"],
  [
    "a file that git would filter",
    {
      setUp:
        "cd main; echo '*.key filter=crypt' > .gitattributes; git config filter.crypt.clean 'touch ../ran'",
    },
    "my.key",
    "git would pass my.key through a filter",
  ],
  [
    "a file in a submodule",
    {
      setUp: "git clone -q main super; cd super; git submodule -q add ../main m; git commit -qm m",
      path: "super",
    },
    "m/new",
    "m/new, which lies in a submodule",
  ],
  ["a name that git does not track", {}, "git~1/x", "git refuses to track git~1/x"],
  [
    "a workspace whose .git file names another's repository",
    { setUp: "mkdir forged; echo gitdir: $PWD/main/.git > forged/.git", path: "forged" },
    "new",
    "does not name this folder in turn",
  ],
])("%s is refused, and nothing changes", async ([, layout, path, reason]) => {
  const { agent, root } = await agentInRepository(layout);
  await agent.write(path, "new");
  const before = describeTree(root);
  await expect(agent.applyAs("work")).rejects.toThrow(reason);
  expect(describeTree(root)).toBe(before);
  expect(await agent.changes()).toEqual([`added ${path}`]);
});
