// What real projects bring: build tools, installed packages, read-only folders and odd ignore files.
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Transfer } from "../../../sandbox/files/apply/transfer.ts";
import { Blobs } from "../../../sandbox/files/changes/blobs.ts";
import { OwnerAccess } from "../../../sandbox/files/disk/owner-access.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

test("a build tool sees that an apply or an undo has changed a file, and what was stale in the stage stays so", async () => {
  const { agent, workspace } = await startInWorkspace({ source: "old\n" });
  const isNewer = (a, b) => statSync(join(workspace, a)).mtimeMs > statSync(join(workspace, b)).mtimeMs;
  await agent.shell("echo new > source; touch -d 2001-01-01 z-stale; touch -d 2002-01-01 source a-fresh");
  sh(workspace, "touch -d '1 second ago' built");
  await agent.apply();
  expect([isNewer("source", "built"), isNewer("source", "z-stale"), isNewer("source", "a-fresh")]).toEqual([
    true,
    true,
    false,
  ]);
  sh(workspace, "touch built");
  await agent.undo();
  expect(isNewer("source", "built")).toBe(true);
});

test("installed packages and large files do not push the plan's own edits out of the diff", async () => {
  const { agent } = await startInWorkspace({ "src/a": "one\n" });
  await agent.shell(`mkdir -p packages/app/{node_modules,src} data; echo two > src/a; echo mine > packages/app/src/b
    for i in 1 2 3; do seq 140000 > data/$i; done
    for i in $(seq 60); do seq 9000 > packages/app/node_modules/$i; done`);
  const { patch, truncated } = await agent.call("plan.diff", { id: agent.id });
  expect([truncated, patch.includes("-one\n+two\n"), patch.includes("+mine\n")]).toEqual([true, true, true]);
});

test("a .gitignore rule that takes for ever to match fails the job, and not the daemon", async () => {
  const { agent } = await startInWorkspace({
    ".gitignore": "**/*.tmp.*\n",
    "a.tmp.1": "",
    "slow/.gitignore": `${"**/a/".repeat(12)}b\n`,
    [`slow/${"a/".repeat(60)}c`]: "",
  });
  expect((await agent.run("fs.list", {})).entries.map(({ path }) => path)).toEqual([".gitignore", "slow"]);
  const job = await agent.submit("fs.list", { recursive: true });
  expect(job.error?.message).toMatch(/slow\/.gitignore.*too slow/);
});

test("an apply that failed is taken back from a read-only folder too", async () => {
  const workspace = scratch({ "locked/a": "old\n" });
  const blobs = new Blobs(scratch());
  const file = async (text) => {
    const hash = await blobs.putBytes(Buffer.from(text));
    return { type: "file", mode: 0o644, size: text.length, mtime_ms: 0, hash };
  };
  const steps = [{ path: "locked/a", from: await file("old\n"), to: await file("new\n") }];
  sh(workspace, "chmod 644 locked/a; chmod 555 locked");
  const before = describeTree(workspace);
  sh(workspace, "chmod 755 locked; echo new > locked/.toolward-tag-0; chmod 555 locked");
  await new Transfer(steps, {
    root: workspace,
    blobs,
    ownerAccess: new OwnerAccess(join(scratch(), "record")),
    tag: "tag",
  }).revert();
  const after = describeTree(workspace);
  sh(workspace, "chmod 755 locked");
  expect(after).toBe(before);
});

test("a search is paged in one order, whether it has few matches or many", async () => {
  const names = ["a/b", "a-b", "a.b/c", "ab", "z", "\u00e9", "\uff21", "\u{1f600}"];
  const { agent } = await startInWorkspace(
    Object.fromEntries(names.map((name) => [name, `rare\nrare\n${"common\n".repeat(700)}`])),
  );
  const search = async (input) => (await agent.run("fs.search", input)).matches;
  expect((await search({ pattern: "rare" })).map(({ path, line }) => `${path}:${line}`)).toEqual(
    names.flatMap((name) => [`${name}:1`, `${name}:2`]),
  );
  for (const [index, path] of names.entries())
    expect(await search({ pattern: "common", offset: index * 700, limit: 1 })).toMatchObject([
      { path, line: 3 },
    ]);
});
