// Where a branch and a plan's diff disagree, the user is told, and loses nothing unseen.
import { expect, test } from "vitest";
import { agentInRepository } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";

shareDaemons();

const unshown = (branch, paths) =>
  `The branch "${branch}" holds changes that the diff does not show, in: ${paths}`;
const dropped = (paths) =>
  `The branch leaves out the changes to these ignored or untracked paths, so they are dropped: ${paths}`;

test.for([
  ["is in the working file", ""],
  ["is only in the commit", "git show HEAD~:b > b"],
])("a merge shows the conflict of a deletion with a later edit that %s", async ([, after]) => {
  const { agent, sh } = await agentInRepository();
  await agent.shell("rm b");
  sh(`echo mine >> b; git commit -qam mine; ${after}`);
  await agent.applyAs("late");
  expect(sh("git checkout -q b; git merge late | grep -c CONFLICT; cat b")).toBe("1\nb\nmine\n");
});

test("a deletion of what the user has committed meanwhile starts from that commit", async () => {
  const { agent, sh } = await agentInRepository();
  sh("echo mine >> b; git commit -qam mine");
  await agent.shell("rm b");
  await agent.applyAs("late");
  expect(sh("git log --format=%s late~")).toBe("mine\nfirst\n");
});

test("what the branch leaves out is named, and the user's ignored files stay out", async () => {
  const { agent, sh } = await agentInRepository({
    setUp: "cd main; echo .env >> .gitignore; git commit -qam env; echo secret | tee .env notes",
  });
  await agent.shell(`touch forced.log; git add -f forced.log; git rm -q a; git commit -qm one
    echo gen/ > .gitignore; mkdir gen; touch gen/x gen/y new.log; echo more >> .env; rm notes`);
  const { applied } = await agent.applyAs("work");
  expect(sh("git diff --name-only main work")).toBe(".gitignore\na\nforced.log\nnew.log\n");
  expect(applied.warnings).toEqual([dropped(".env, gen, notes")]);
});

test("the diff, the approval and the result name what only the branch holds", async () => {
  const { agent, daemon } = await agentInRepository();
  await agent.shell(
    "echo other > b; git commit -qam tidy; git checkout -q --detach HEAD~; echo 2 > a; touch x.log",
  );
  expect((await agent.diff()).warnings).toEqual([unshown(`toolward/${agent.id}`, "b")]);
  const warnings = [unshown("work", "b"), dropped("x.log")];
  const { approval } = await agent.call("plan.apply", { id: agent.id, branch: "work" });
  expect((await daemon.call("approval.get", { id: approval })).input.warnings).toEqual(warnings);
  expect((await agent.applyAs("work")).applied.warnings).toEqual(warnings);
});

const commitEntry = (path) =>
  `git update-index --cacheinfo 100644,$(echo other | git hash-object -w --stdin),${path}; git commit -qm one`;

test.for([
  ["a hidden file", { profile: { guards: { hidden_paths: ["/b"] } } }, commitEntry("b"), "b"],
  ["a file outside the workspace", { path: "main/sub" }, commitEntry("b"), "b"],
  [
    "an ignored file of the user's",
    { setUp: "touch main/x.log" },
    "git add -f .; git commit -qm one",
    "x.log",
  ],
  [
    "another version of a listed file",
    {},
    "echo 1 | tee a b; git commit -qam one; git switch -q main; echo 1 > a; echo 2 > b",
    "b",
  ],
])("a branch that holds %s is warned of", async ([, layout, command, path]) => {
  const { agent } = await agentInRepository(layout);
  await agent.shell(`git switch -qc work; ${command}`);
  expect((await agent.diff()).warnings).toEqual([unshown("work", path)]);
  expect((await agent.apply()).applied.warnings).toEqual([unshown("work", path)]);
});

test("commits with further edits bring no warning, until a file is taken back", async () => {
  const { agent } = await agentInRepository({ setUp: "echo mine > main/b" });
  await agent.shell("git switch -qc work; echo 1 > a; git commit -qam one; echo 2 > a; touch new");
  expect((await agent.diff()).warnings).toBeUndefined();
  await agent.shell("echo a > a");
  expect((await agent.diff()).warnings).toEqual([unshown("work", "a")]);
  expect((await agent.applyAs("all")).applied.warnings).toEqual([]);
});

test("the user's uncommitted edits that the branch takes along are named", async () => {
  const { agent, sh } = await agentInRepository({ setUp: "cd main; echo mine | tee -a a sub/a notes" });
  await agent.shell("echo agent | tee -a a b notes new");
  sh("echo later >> b; git commit -qm later b");
  expect((await agent.applyAs("work")).applied.warnings).toEqual([
    "The branch also holds what you had not committed of: a, notes",
  ]);
});

test("a name that would hide a tag or a remote's branch is refused, and nothing changes", async () => {
  const { agent, sh } = await agentInRepository({
    setUp: "cd main; git tag v1; git update-ref refs/remotes/origin/main HEAD",
  });
  await agent.write("new", "new");
  const before = sh("git for-each-ref");
  for (const name of ["v1", "origin/main", "remotes/origin/main", "tags/v1", "heads/main"])
    await expect(agent.applyAs(name)).rejects.toThrow(`"${name}" would be mistaken for`);
  expect(sh("git for-each-ref")).toBe(before);
  expect(await agent.changes()).toEqual(["added new"]);
});
