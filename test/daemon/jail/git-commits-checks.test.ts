// What is taken from a stage's git folder, which the agent may have broken.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentInRepository, REPOSITORY_STATE } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";

shareDaemons();

const GOOD = "git checkout -qb good; echo 2 > a; git commit -qam good";
/** Makes the branch `bad`, whose commit adds a file, and names that file's object `$object`. */
const BAD = `git checkout -qb bad; echo bad > b; git commit -qam bad
  object=$(git rev-parse --git-path objects)/$(git rev-parse bad:./b | sed 's,..,&/,')`;
const OTHER =
  "$(git rev-parse --git-path objects)/$(echo other | git hash-object -w --stdin | sed 's,..,&/,')";

const FAULTS = {
  "an object is missing": `${BAD}; rm -f $object`,
  "an object is not what its name says": `${BAD}; cp -f ${OTHER} $object`,
  "an object is a pipe": `${BAD}; rm -f $object; mkfifo $object`,
  "a tree holds a .git folder": `git branch bad $(git commit-tree -m bad $(echo "040000 tree $(git rev-parse HEAD:)\t.git" | git mktree))`,
  "a branch names no commit":
    "echo x | git hash-object -w --stdin > $(git rev-parse --git-path refs/heads/bad)",
  "a branch's file is garbled": "echo garbage > $(git rev-parse --git-path refs/heads/bad)",
};

test.for(Object.keys(FAULTS).map((fault, index) => [fault, index % 2 ? "main" : "main/sub"]))(
  "if %s, the apply says so, and brings the files and the other branches (in %s)",
  async ([fault, path]) => {
    const { agent, sh } = await agentInRepository({ path });
    await agent.shell(`${GOOD}; ${FAULTS[fault]}`);
    expect(await agent.listed()).toEqual({ good: ["good"] });
    const { applied } = await agent.apply();
    expect(applied.warnings).toEqual([
      expect.stringMatching(/^The plan's commits .*(bad.*cannot be applied|cannot be applied.*bad)/),
    ]);
    expect(sh("cat a; git branch --format='%(refname:short)'; git fsck 2>&1")).toBe("2\ngood\nmain\n");
  },
);

test.for(["main", "main/sub"])(
  "in %s, only objects and branches are taken, and no hook runs",
  async (path) => {
    const { agent, sh, root } = await agentInRepository({ path });
    await agent.shell(`${GOOD}; git commit -q --allow-empty -m last; git tag tagged; echo 3 > b; git stash -q
    git replace HEAD $(git commit-tree -p main -m innocent HEAD:)
    cd $(git rev-parse --git-dir); git rev-parse good | tee info/grafts > shallow
    echo /nowhere > objects/info/alternates; echo '[broken' >> config; echo planted > hooks/pre-commit`);
    const ownFiles = `cd ${root}/main/.git; cat config hooks/* info/*; ls . objects/info`;
    const before =
      sh(`cd ${root}/main; printf '#!/bin/sh\\ntouch ${root}/ran\\n' > .git/hooks/reference-transaction
    chmod +x .git/hooks/*; git config hook.mine.event reference-transaction; git config hook.mine.command 'touch ${root}/ran'; ${ownFiles}`);
    expect(await agent.listed()).toEqual({ good: ["last", "good"] });
    await agent.apply();
    expect(sh("git for-each-ref --format='%(refname)'; git log --format=%s good")).toBe(
      "refs/heads/good\nrefs/heads/main\nlast\ngood\nfirst\n",
    );
    expect(sh(ownFiles)).toBe(before);
    await agent.undo();
    expect(sh(`ls ${root}`)).toBe("main\n");
  },
);

test.for([
  ["its HEAD is garbled", "echo garbage > .git/HEAD", "not a git repository"],
  [
    "it has too many branches",
    "for it in $(seq 100); do echo create refs/heads/$it HEAD; done | git update-ref --stdin",
    "more than 100 branches",
  ],
])("a plan's files are applied though %s", async ([, fault, reason]) => {
  const { agent, sh } = await agentInRepository();
  await agent.shell(`${GOOD}; ${fault}`);
  const before = sh(REPOSITORY_STATE);
  expect((await agent.apply()).applied).toEqual({
    files: 1,
    branches: [],
    warnings: [expect.stringContaining(reason)],
  });
  expect(sh(`git checkout -q a; ${REPOSITORY_STATE}`)).toBe(before);
});

test("a long list of commits and a long subject are cut", async () => {
  const { agent } = await agentInRepository();
  await agent.shell(
    `tip=HEAD; for it in $(seq 100) $(seq -s é 1000); do tip=$(git commit-tree -p $tip -m $it HEAD:); done; git branch many $tip`,
  );
  const [{ commits, commit_count }] = (await agent.diff()).branches;
  expect([commit_count, commits.length, commits[0].subject.length, commits[1].subject]).toEqual([
    101,
    100,
    200,
    "100",
  ]);
});

test("without a jail, git does not read the plan's commits, and its files can still become a branch", async () => {
  const cache = scratch({ "toolward/bwrap/bin/bwrap": "#!/bin/sh\nexit 1", "toolward/rg/bin/rg": "" });
  chmodSync(join(cache, "toolward/bwrap/bin/bwrap"), 0o755);
  const { agent, sh } = await agentInRepository({ env: { XDG_CACHE_HOME: cache }, profile: "full-auto" });
  await agent.shell(GOOD);
  expect((await agent.applyAs("work")).applied).toMatchObject({
    branches: ["work"],
    warnings: [expect.stringContaining("git reads them only in a jail")],
  });
  expect(sh("git show work:a; git rev-list --count work")).toBe("2\n2\n");
});

test("a plan's files are applied though git does not run outside the jail", async () => {
  const bin = scratch({ git: "#!/bin/sh\necho out of order >&2; exit 1" });
  chmodSync(join(bin, "git"), 0o755);
  const { agent } = await agentInRepository({ env: { PATH: `${bin}:${process.env.PATH}` } });
  await agent.shell(`PATH=/usr/bin:/bin; ${GOOD}`);
  expect((await agent.apply()).applied).toEqual({
    files: 1,
    branches: [],
    warnings: ["The plan's commits cannot be applied: out of order."],
  });
});

test("what the plan left uncommitted is checked too", async () => {
  const { agent, sh } = await agentInRepository();
  const before = sh(REPOSITORY_STATE);
  await agent.write(".gitmodules", '[submodule "m"]\npath = m\nurl = -option\n');
  await expect(agent.applyAs("work")).rejects.toThrow("gitmodulesUrl");
  expect(sh(REPOSITORY_STATE)).toBe(before);
});
