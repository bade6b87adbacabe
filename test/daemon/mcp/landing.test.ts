// An agent that has only MCP tools gets its work into the user's repository.
import { expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { scratch } from "../../support/system.ts";
import { GIT, sh } from "../../support/workspace.ts";

async function start(profile) {
  const workspace = scratch({ a: "1\n2\n3\n", ".gitignore": "built\n" });
  sh(workspace, `${GIT} init -q; git add -A; ${GIT} commit -qm first`);
  const daemon = await startDaemon();
  const { call } = await mcpAgent(daemon, "2.x", "http", { profile, workspace });
  return { daemon, workspace, show: async (...args) => textOf(await call(...args)) };
}

test("an agent resolves its own conflict, led by what it is told", async () => {
  const { workspace, show } = await start("ci");
  await show("fs_edit", { path: "a", old: "2", new: "agent" });
  sh(workspace, "sed -i s/2/user/ a");
  expect(await show("toolward_apply")).toContain("toolward_merge");
  expect(await show("toolward_merge")).toMatch(/conflict markers.*fs_read.*: a$/);
  expect(await show("toolward_apply")).toContain("conflict markers");
  expect(await show("fs_read", { path: "a" })).toMatch(/agent.*=======.*user/s);
  await show("fs_write", { path: "a", content: "1\nagent and user\n3\n" });

  const [first] = /chk_\w+/.exec(await show("toolward_rollback"));
  const [taken] = /chk_\w+/.exec(await show("toolward_rollback", { checkpoint: first }));
  await show("toolward_rollback", { checkpoint: taken });
  expect(await show("toolward_apply")).toMatch(/applied to the user's files/);
  expect(sh(workspace, "cat a")).toBe("1\nagent and user\n3\n");
});

test("an agent applies a part, and then a branch, each once it is approved", async () => {
  const { daemon, workspace, show } = await start("trusted");
  async function approved(input) {
    const answer = show("toolward_apply", input);
    const { id } = await until(async () => (await daemon.call("approval.list")).approvals[0]);
    await daemon.call("approval.decide", { id, decision: "approve" });
    return answer;
  }
  for (const path of ["b", "c", "built"]) await show("fs_write", { path, content: "new" });
  expect(await approved({ paths: ["b", "."], skip_ignored: true })).toMatch(/applied.*still staged: 1\./s);
  expect(sh(workspace, "ls")).toBe("a\nb\nc\n");
  expect(await show("toolward_discard")).toContain("only the user can drop the rest");

  await show("fs_write", { path: "d", content: "new" });
  expect(await approved({ branch: "work" })).toMatch(
    /working files do not have them.*new plan\.\nNew branches: work\.\n.*dropped: built/,
  );
  expect(sh(workspace, "ls; git show work:d")).toBe("a\nb\nc\nnew");
});
