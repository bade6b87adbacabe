import { expect, test } from "vitest";
import { parsePatch } from "../../../src/web/patch.ts";
import { startInWorkspace } from "../../support/workspace.ts";

test("the page splits a patch into its true files, whatever their names and lines look like", async () => {
  const { agent } = await startInWorkspace({ old: "-- a/x\nkept\n" });
  const disguised = "diff --git a/x b/x\rdiff --git a/y b/y\u2028@@ -1,1 +1,1 @@";
  const paths = ["a b/c b/d", 'é"\\', "old"];
  for (const path of paths.slice(0, 2)) await agent.write(path, `${disguised}\n`);
  await agent.write("old", "kept\n++ b/x\n");

  const files = parsePatch((await agent.call("plan.diff", { id: agent.id })).patch);
  const byPath = Object.fromEntries(
    files.map(({ path, lines }) => [path, lines.filter(({ kind }) => kind !== "note")]),
  );
  expect(byPath).toEqual({
    [paths[0]]: [{ kind: "added", text: disguised, after: 1 }],
    [paths[1]]: [{ kind: "added", text: disguised, after: 1 }],
    old: [
      { kind: "removed", text: "-- a/x", before: 1 },
      { kind: "same", text: "kept", before: 2, after: 1 },
      { kind: "added", text: "++ b/x", after: 2 },
    ],
  });
});
