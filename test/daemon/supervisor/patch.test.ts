import { expect, test } from "vitest";
import { patchesByPath } from "../../../src/web/review/patch.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("the page splits a patch into its true files, whatever their names and lines look like", async () => {
  const { agent } = await startInWorkspace({ old: "-- a/x\nkept\n- \n", link: "text\n", moved: "moved\n" });
  const disguised = "diff --git a/x b/x\rdiff --git a/y b/y\u2028@@ -1,1 +1,1 @@";
  const paths = ["a b/c b/d", 'é"\\', "old ", "old\u00a0", " old", "tab\t", "x\n+++ b/old"];
  for (const path of paths) await agent.write(path, `${disguised}\n`);
  await agent.write("old", "kept\n++ b/x\n");
  await agent.shell("ln -sf old link; mv moved 'old\u2028er'");

  const patches = patchesByPath((await agent.call("plan.diff", { id: agent.id, fold: true })).patch);
  expect(Object.fromEntries([...patches].map(([path, { lines }]) => [path, lines]))).toEqual({
    ...Object.fromEntries(paths.map((path) => [path, [{ kind: "added", text: disguised, after: 1 }]])),
    old: [
      { kind: "removed", text: "-- a/x", before: 1 },
      { kind: "same", text: "kept", before: 2, after: 1 },
      { kind: "removed", text: "- ", before: 3 },
      { kind: "added", text: "++ b/x", after: 2 },
    ],
    "old\u2028er": [],
    link: [
      { kind: "removed", text: "text", before: 1 },
      { kind: "note", text: "A symbolic link, to:" },
      { kind: "added", text: "old", after: 1 },
      { kind: "note", text: "No newline at the end of the file." },
    ],
  });
});
