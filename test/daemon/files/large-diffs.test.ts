// What a diff shows of large files and of CRLF, and the counts of a plan that is applied in parts.
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const diffOf = (agent, params = {}) => agent.call("plan.diff", { id: agent.id, fold: true, ...params });
const tooLargeIn = ({ files }) => files.filter((file) => file.too_large).map(({ path }) => path);

test("an edit in a large file is shown, for a few files at once and for any that is named alone", async () => {
  const { agent, workspace } = await startInWorkspace({});
  const last = `lock${LIMITS.diff_large_files}`;
  sh(workspace, `seq -f %060g 20000 | tee lock{0..${LIMITS.diff_large_files}} > /dev/null`);
  await agent.shell("sed -i '9000s/.*/edited/' lock*; seq -f %060g 20000 > new");
  const diff = await diffOf(agent);
  expect(diff.patch.match(/^\+edited$/gm)).toHaveLength(LIMITS.diff_large_files);
  expect(tooLargeIn(diff)).toEqual([last, "new"]);
  for (const [path, line] of [
    [last, "\n+edited\n"],
    ["new", "0020000\n"],
  ]) {
    const alone = await diffOf(agent, { path });
    expect([tooLargeIn(alone), alone.patch.includes(line)]).toEqual([[], true]);
  }
  const bare = await diffOf(agent, { path: last, context: 0 });
  expect(bare.patch).toMatch(/@@.*\n-0+9000\n\+edited\n$/);
  const first = await diffOf(agent, { patch_files: 1 });
  expect([first.patch.match(/^diff.*/gm), first.truncated]).toEqual([["diff --git a/lock0 b/lock0"], true]);
});

test("the command line says once that lines end in CRLF, and shows a change of line ending", async () => {
  const { daemon, agent } = await startInWorkspace({ dos: "a\r\nb\r\n", ends: "c\r\nd\r\n" });
  await agent.shell("sed -i s/b/B/ dos; sed -i '2s/\\r//' ends");
  const { stdout } = await daemon.cli(["plan", "diff", agent.id]);
  expect(stdout).toContain("(these lines end in CRLF)\n@@ -1,2 +1,2 @@\n a\n-b\n+B\n");
  expect(stdout).toContain("\n-d\\u000d\n+d\n");
});

test("a plan counts the files of all its applies, and an undo takes back only the apply that was named", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { id } = agent;
  await agent.shell("touch a b c; mkdir empty");
  expect(await diffOf(agent)).toMatchObject({ file_count: 4, folder_count: 1 });
  expect(await daemon.call("plan.applies", { id })).toEqual({ count: 0 });
  await daemon.call("plan.apply", { id, paths: ["a"] });
  const { newest } = await daemon.call("plan.applies", { id });
  expect(newest).toMatchObject({ files: 1, paths: ["a"], branches: [] });

  expect(await agent.apply()).toMatchObject({ changed_files: 3, applied: { files: 2 } });
  await expect(daemon.call("plan.undo", { id, apply: newest.number })).rejects.toThrow(
    /not its newest apply/,
  );
  expect(await daemon.call("plan.applies", { id })).toMatchObject({
    count: 2,
    newest: { paths: ["b", "c"] },
  });
  expect(await agent.undo()).toMatchObject({ state: "applied", changed_files: 1 });
  await daemon.call("plan.undo", { id, apply: newest.number });
  expect((await daemon.cli(["plan", "diff", id])).stderr).toContain("The last undo changed 1 file back.");
});
