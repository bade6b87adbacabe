// The limits on what a diff looks for and lists, and on a plan's branches.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, GIT, sh } from "../../support/workspace.ts";
import { expectBounds, outputOf } from "./bound.ts";

shareDaemons();

const REPOSITORY = `echo out > .gitignore; ${GIT} init -q; git add -A; ${GIT} commit -qm Start`;

async function agentAfter(command) {
  const workspace = scratch();
  sh(workspace, command);
  const agent = await agentIn(await startDaemon(), workspace, { profile: "auto" });
  return { ...agent, diff: (params) => agent.call("plan.diff", { id: agent.id, fold: true, ...params }) };
}

const renamesOf = async (agent) => (await agent.diff()).files.flatMap((it) => it.renamed_from ?? []);

test("an opened fold shows only as much of its patch as fits", async () => {
  const agent = await agentAfter(REPOSITORY);
  await agent.shell(
    `mkdir out; for f in a b c; do yes $f$f$f$f$f$f$f | head -c ${LIMITS.opened_patch_bytes / 2} > out/$f; done`,
  );
  const { patch, truncated } = await agent.diff({ path: "out" });
  expect([truncated, patch.includes("+aaaaaaa"), patch.length <= LIMITS.opened_patch_bytes]).toEqual([
    true,
    true,
    true,
  ]);
});

test("an approval lists only the newest commits, and counts all", async () => {
  const agent = await agentAfter(REPOSITORY);
  const count = LIMITS.brief_diff_commits + 1;
  await agent.shell(`for n in {1..${count}}; do ${GIT} commit -q --allow-empty -m $n; done`);
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  const [{ commits, commit_count }] = (await agent.call("approval.get", { id: approval })).input.branches;
  expect([commits.length, commit_count]).toEqual([count - 1, count]);
});

test("a file that is too large, or among too many bytes, is not compared for a rename with edits", async () => {
  const { rename_similar_bytes: size, rename_compared_bytes: all } = LIMITS;
  const agent = await agentAfter(`text() { seq -f "$1 %060g" 9999 | head -c $2 > $1; }
    text past ${size + 1}; for n in $(seq ${all / size}); do text at$n ${size}; done; text more 999`);
  const moving = (names) => `for f in ${names}; do sed '1s/^./X/' $f > moved-$f; rm $f; done`;
  await agent.shell(moving("past at*"));
  expect(await renamesOf(agent)).toEqual(Array.from({ length: all / size }, (_, n) => `at${n + 1}`));
  await agent.shell(moving("more"));
  expect(await renamesOf(agent)).toEqual([]);
});

test("past the limit, deleted files are not read to find a rename", async () => {
  const size = LIMITS.file_read_bytes;
  const [hashed, read] = [LIMITS.hashed_deletion_bytes / size, LIMITS.rename_read_bytes / size];
  const agent = await agentAfter(
    `mkdir a; for n in $(seq ${hashed + read + 1}); do echo $n > a/$n; done; truncate -s ${size} a/*`,
  );
  await agent.run("fs.move", { from: "a", to: "b" });
  expect(await renamesOf(agent)).toHaveLength(hashed + read);
});

test("a plan with too many branches brings none, and says so", async () => {
  const agent = await agentAfter(REPOSITORY);
  await agent.shell(
    `tip=$(${GIT} commit-tree -p HEAD -m One HEAD:); for n in $(seq ${LIMITS.plan_branches + 1}); do echo create refs/heads/b$n $tip; done | git update-ref --stdin`,
  );
  const { branches, warnings } = await agent.diff();
  expect({ branches, warnings }).toEqual({
    warnings: [expect.stringContaining(`more than ${LIMITS.plan_branches} branches`)],
  });
});

test("a branch's name that is too long is refused", async () => {
  const agent = await agentAfter(REPOSITORY);
  await agent.write("new", "new\n");
  const applyTo = (length) => agent.call("plan.apply", { id: agent.id, branch: "b".repeat(length) });
  await expect(applyTo(LIMITS.branch_name_bytes + 1)).rejects.toThrow("no valid name for a branch");
  expect(await applyTo(LIMITS.branch_name_bytes)).toHaveProperty("approval");
});

test("a path that is too deep to match is hidden, if anything is", async () => {
  const daemon = await startDaemon();
  const profile = await daemon.profile({ extends: "auto", guards: { hidden_paths: [".env"] } });
  const { submit } = await agentIn(daemon, scratch(), { profile });
  const write = (path) => outputOf(submit("fs.write", { path, content: "" }));
  await expectBounds([["matched_path_depth", (n) => write(`${"a/".repeat(n - 1)}file`), "hid"]]);
});
