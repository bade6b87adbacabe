// The plan's private git folder goes with the workspace, and is no cache.
import { join } from "node:path";
import { expect, test } from "vitest";
import { gitUser } from "../../support/git.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn } from "../../support/workspace.ts";

shareDaemons();

async function inSubfolder(config = undefined, tools = {}) {
  const user = await gitUser({}, config, tools);
  const root = scratch({ "sub/a": "" });
  user.sh(root, "git init -q; git add .; git commit -qm first");
  return { root, agent: await user.agentIn(join(root, "sub")) };
}

test("a tool reads the history only if it may read the workspace, and commits only if it may write", async () => {
  const code = "export const execute = ({ command }, ctx) => ctx.exec(command);";
  const tool = (workspace) => ({ effect: "read", grants: { workspace, exec: true }, code });
  const { root, agent } = await inSubfolder(undefined, { blind: tool("none"), reader: tool("read") });
  const command = `find ${root} /.jail/git-objects -type f | grep -q HEAD`;
  expect(await agent.run("reader", { command })).toMatchObject({ exit_code: 0 });
  expect(await agent.run("blind", { command: `find ${root} /.jail/git-objects -type f` })).toMatchObject({
    stdout: "",
  });
  expect((await agent.run("reader", { command: "git tag mine" })).stderr).toContain("Read-only file system");
});

test("commits are kept when the jail's temporary files are removed to free space", async () => {
  const { agent } = await inSubfolder({ max_stage_mb: 8 });
  await agent.shell("git commit -q --allow-empty -m own");
  const hog = await agent.submit("shell.exec", {
    command: "head -c 20M /dev/urandom > /tmp/large; sleep 600",
  });
  expect(hog.error.message).toContain("max_stage_mb");
  expect(await agent.shell("ls /tmp/large 2>/dev/null; git log --format=%s")).toBe("own\nfirst\n");
});

test("in a subfolder and in a worktree, a hidden file that git tracks does not look deleted", async () => {
  const user = await gitUser({});
  const [root, beside] = [scratch({ "sub/.env": "secret", "sub/a": "" }), scratch()];
  user.sh(root, `git init -q; git add .; git commit -qm first; git worktree add -q ${beside}/tree`);
  const profile = { extends: "auto", guards: { hidden_paths: [".env"] } };
  for (const workspace of [join(root, "sub"), join(beside, "tree")]) {
    const agent = await agentIn(user.daemon, workspace, { profile });
    expect(await agent.shell("find . -name .env; git status --short; git diff")).toBe("");
  }
});

test("an agent that has only looked sees the user's later commit as the user does", async () => {
  const user = await gitUser({});
  const root = scratch({ a: "" });
  user.sh(root, "git init -q; git add .; git commit -qm first; touch -d '1 hour ago' a");
  const agent = await user.agentIn(root);
  await agent.shell("git status");
  user.sh(root, "touch b; git add b; git commit -qm second");
  expect(await agent.shell("git status --short")).toBe("");
});
