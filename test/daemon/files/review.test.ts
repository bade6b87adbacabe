// What a diff says beyond its files: renames, commits, and the part of one job.

import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { everyViewOf } from "../../support/diffs.ts";
import { mcpClient, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { agentIn, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const lines = (count, word) => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join("");

async function renamesOf(agent) {
  const { files } = await agent.call("plan.diff", { id: agent.id, fold: true });
  return Object.fromEntries(files.filter((it) => it.renamed_from).map((it) => [it.renamed_from, it.path]));
}

test("a moved file is a rename, also with edits, and is still listed under both paths", async () => {
  const { daemon, agent } = await startInWorkspace({
    "src/a": "twin\n",
    "src/b": "twin\n",
    image: Buffer.alloc(3 * 2 ** 20, "\0\x01"),
    edited: lines(20, "kept"),
    rewritten: lines(20, "other"),
    empty: "",
  });
  await agent.shell(`mkdir x y; mv src/a y; mv src/b x; mv image picture; mv empty void
    sed 's/kept 7/new/' edited > moved; head -5 rewritten > rest; rm edited rewritten`);
  expect(await renamesOf(agent)).toEqual({
    "src/a": "y/a",
    "src/b": "x/b",
    image: "picture",
    edited: "moved",
  });
  const { files, patch } = await agent.call("plan.diff", { id: agent.id, fold: true });
  const plain = await agent.call("plan.diff", { id: agent.id });
  expect(files.map(({ renamed_from: _, ...file }) => file)).toEqual(plain.files);
  expect(plain.patch).not.toContain("rename");
  expect(patch).toContain("rename from edited\nrename to moved\n--- a/edited\n+++ b/moved\n@@ -5,7 +5,7 @@");
  expect(patch).not.toContain("Binary");
  const { stdout } = await daemon.cli(["plan", "diff", agent.id]);
  expect(stdout).toContain("renamed   edited -> moved\n");
  expect(stdout).not.toMatch(/^deleted +edited/m);
});

test("among too many new files, only exact renames are found", async () => {
  const { agent } = await startInWorkspace({ same: "same\n", edited: lines(20, "kept") });
  await agent.shell(`mv same exact; mv edited moved; echo more >> moved
    for n in {2..${LIMITS.rename_similar_files}}; do echo $n > new$n; done`);
  expect(await renamesOf(agent)).toEqual({ same: "exact", edited: "moved" });
  await agent.write("one more", "1\n");
  expect(await renamesOf(agent)).toEqual({ same: "exact" });
});

test("commits are listed wherever a diff is shown, as text, and the digest covers them", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "old\n" });
  sh(workspace, `${GIT} init -q . && git add . && ${GIT} commit -qm first`);
  const before = await agent.call("plan.diff", { id: agent.id });
  await agent.shell(`git checkout -qb topic; git commit -q --allow-empty -m $'Say \\e[2J hello'`);
  const diff = await agent.call("plan.diff", { id: agent.id });
  expect(diff).toMatchObject({ file_count: 0, branches: [{ name: "topic", commit_count: 1 }] });
  await agent.shell("git branch -m renamed");
  const { digest } = await agent.call("plan.diff", { id: agent.id });
  expect(new Set([before.digest, diff.digest, digest]).size).toBe(3);

  const { texts } = await everyViewOf(daemon, agent);
  for (const text of texts) {
    expect(text).toMatch(/branch +`?renamed.*1 commit/);
    expect(text).toContain(`${diff.branches[0].tip.slice(0, 8)} Say \\u001b[2J hello`);
    expect(text).not.toContain(".git/");
  }
});

test("a diff warns of commits that cannot be applied", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "old\n" });
  sh(workspace, `${GIT} init -q . && git add . && ${GIT} commit -qm first`);
  await agent.shell(`git checkout -qb topic; echo new > a; git commit -qam lost
    rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`);
  const mcp = await mcpClient(daemon, "2.x", { token: agent.session.token });
  expect((await daemon.cli(["plan", "diff", agent.id])).stdout).toMatch(/^warning .*cannot be applied/m);
  expect(textOf(await mcp.call("toolward_diff"))).toContain("cannot be applied");
});

test("the approval of a part, or of a branch, shows just that and says so", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ ".gitignore": "out\n" });
  sh(workspace, `${GIT} init -q . && git add . && ${GIT} commit -qm first`);
  await agent.shell("mkdir -p out/{one,two}; touch a b out/{one,two}/x");
  const shownFor = async (scope) => {
    await agent.call("plan.apply", { id: agent.id, ...scope });
    return (await daemon.cli(["approvals"])).stdout;
  };
  expect(await shownFor({ paths: ["a", "out/one"] })).toMatch(
    /only the part.*\s+added +a\n +folded +out\/one\/ +\(1 file, 0 bytes\)\s+diff/,
  );
  expect(await shownFor({ branch: "mine" })).toMatch(
    /new branch mine\. Your working files.*branch +mine +\(1 commit/s,
  );
});

test("a file with the markers of a merge is marked, and is not folded", async () => {
  const built = Array.from({ length: LIMITS.diff_unfolded_files + 2 }, (_, n) => [`out/${n}`, "old\n"]);
  const { daemon, agent, workspace } = await startInWorkspace({
    ".gitignore": "out\n",
    ...Object.fromEntries(built),
  });
  await agent.shell("sed -i s/old/agent/ out/*");
  sh(workspace, "echo mine > out/0");
  await agent.call("plan.merge", { id: agent.id });
  const { stdout, stderr } = await daemon.cli(["plan", "diff", agent.id]);
  expect(stdout).toMatch(/^modified +out\/0 +\(unresolved.*\nfolded +out\/ .*21 existing files modified/);
  expect(stderr).toContain("refused until the conflict markers are taken out");
});

test("a job's diff shows what that job changed, and only to those who may see the job", async () => {
  const { daemon, agent, workspace } = await startInWorkspace({ a: "one\n" });
  const exec = async (command) => (await agent.submit("shell.exec", { command })).id;
  await exec("echo two > a; echo out > .gitignore");
  const job = await exec("echo three > a; echo out >> .gitignore; mkdir out; touch out/x");
  const idle = await exec("true");
  await exec("echo four > a; touch later");

  const { stdout, stderr } = await daemon.cli(["plan", "diff", agent.id, "--job", job]);
  expect(stdout).toMatch(/^modified +.gitignore\nmodified +a\nadded +out\/x\n\n.*-two\n\+three\n/s);
  expect(stderr).toBe("");
  expect((await daemon.cli(["plan", "diff", agent.id, "a", "--job", job, "--patch"])).stdout).toMatch(
    /-two\n\+three\n$/,
  );
  const mcp = await mcpClient(daemon, "2.x", { token: agent.session.token });
  expect(textOf(await mcp.call("toolward_diff", { job }))).toContain("-two\n+three\n");
  expect(textOf(await mcp.call("toolward_diff", { job: idle }))).toBe("That job changed nothing.");

  const other = await agentIn(daemon, workspace);
  await expect(other.call("plan.diff", { id: other.id, job })).rejects.toThrow(`There is no job "${job}"`);
  await expect(other.call("plan.patch", { id: agent.id })).rejects.toThrow("There is no plan");
  await expect(daemon.call("plan.diff", { id: other.id, job })).rejects.toThrow(`has no job "${job}"`);
  await agent.apply();
  expect((await daemon.cli(["plan", "diff", agent.id])).stderr).toBe("");
  await expect(daemon.call("plan.diff", { id: agent.id, job })).rejects.toThrow("only while it is open");
});
