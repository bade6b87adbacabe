// A folded diff: what the workspace's own ignore files name is summed up, and nothing else.

import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { everyViewOf } from "../../support/diffs.ts";
import { textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const folded = (agent, params = {}) => agent.call("plan.diff", { id: agent.id, fold: true, ...params });
const pathsOf = (items) => items.map(({ path }) => path);
const many = (count, folder, text = "old\n") =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${folder}/${n}`, text]));

test("an install is one line wherever a diff is shown, can be opened, and is covered by the digest", async () => {
  const { daemon, agent } = await startInWorkspace({ ".gitignore": "node_modules\n", "a.js": "old\n" });
  await agent.shell(`echo new > a.js; mkdir -p node_modules/{big/{lib,doc},small}; cd node_modules
    for n in {1..${LIMITS.diff_opened_files}}; do echo inside > big/lib/$n; done
    for file in big/doc/x big/main small/x; do echo inside > $file; done`);
  const files = LIMITS.diff_opened_files + 3;
  const diff = await folded(agent);
  expect(diff).toMatchObject({ files: [{ path: "a.js" }], file_count: files + 1, truncated: false });
  expect(diff.folded).toEqual([{ path: "node_modules", files, bytes: files * 7 }]);

  const plain = await agent.call("plan.diff", { id: agent.id });
  expect(Object.keys(plain).sort()).toEqual(["digest", "file_count", "files", "patch", "truncated"]);
  expect([plain.files.length, plain.digest]).toEqual([files + 1, diff.digest]);
  expect((await daemon.cli(["plan", "diff", agent.id, "--json"])).json).toEqual(plain);

  const { texts, mcp, printed } = await everyViewOf(daemon, agent);
  for (const text of texts) {
    expect(text).toMatch(new RegExp(`folded +\`?node_modules/.*${files} files, ${files * 7} bytes`));
    expect(text).toContain("a.js");
    expect(text).not.toMatch(/inside|big/);
  }

  const opened = await folded(agent, { path: "node_modules/" });
  expect([opened.files, pathsOf(opened.folded)]).toEqual([[], ["node_modules/big", "node_modules/small"]]);
  expect(await printed("plan", "diff", agent.id, "node_modules/big", "a.js")).toMatch(
    /^modified +a.js\nadded +node_modules\/big\/main\nfolded +node_modules\/big\/doc\/.*\nfolded.*lib/,
  );
  expect(textOf(await mcp.call("toolward_diff", { path: "node_modules/small" }))).toContain("+inside");
  expect((await folded(agent, { path: "node_modules/big/lib" })).files).toHaveLength(files - 3);

  await agent.write("node_modules/small/x", "INSIDE\n");
  expect(await folded(agent)).toEqual({ ...diff, digest: expect.not.stringMatching(diff.digest) });
});

test("what is folded is what git ignores, also in a subfolder of a repository and in a nested one", async () => {
  const top = scratch({
    ".gitignore": "build/\n/app/above\n/top-only\ntmp*\n!tmp-kept\nnaïve/\n",
    "app/.gitignore": "\uFEFF/own/\r\n**/deep/cache\n\\#odd\ncontents/*\n!contents/kept\n",
    "app/sub/.gitignore": "!build/\nlocal\n",
    "app/vendor/.gitignore": "inner\n",
  });
  const workspace = join(top, "app");
  sh(top, `${GIT} init -q . && echo excluded >> .git/info/exclude && ${GIT} init -q app/vendor`);
  const folders =
    `build above top-only tmp1 tmp-kept naïve own sub/own x/deep/cache #odd contents/a contents/kept
    sub/build sub/build/x/tmp2 sub/local local excluded Build vendor/inner vendor/build`.split(/\s+/);
  const agent = await agentIn(await startDaemon(), workspace);
  for (const folder of folders) await agent.write(`${folder}/file`, "new\n");
  const diff = await folded(agent);

  await agent.apply();
  const isIgnored = (folder) => sh(join(workspace, folder), "git check-ignore file || true") !== "";
  expect(pathsOf(diff.folded).sort()).toEqual(folders.filter(isIgnored).sort());
  expect(diff.folded).toHaveLength(12);
  expect(diff.files).toHaveLength(folders.length - 12);
});

test("a workspace that its repository ignores is not one fold", async () => {
  const top = scratch({ ".gitignore": "*\n", "app/a": "" });
  sh(top, `${GIT} init -q .`);
  const agent = await agentIn(await startDaemon(), join(top, "app"));
  await agent.write("src/new", "new\n");
  expect(await folded(agent)).toMatchObject({ files: [{ path: "src/new" }], folded: [] });
});

test("a plan cannot fold its work by changing ignore files or the index, before or after its apply", async () => {
  const tracked = many(LIMITS.diff_unfolded_files + 1, "dist");
  const { agent, workspace } = await startInWorkspace({ ".gitignore": "dist\n", ...tracked });
  const hook = join(scratch(), "ran");
  sh(workspace, `${GIT} init -q . && git add -f . && git config core.fsmonitor 'touch ${hook}'`);
  await agent.shell(`mkdir one two three; touch {one,two,three}/x dist/new; sed -i s/old/new/ dist/*
    echo one >> .gitignore; echo two >> .git/info/exclude; echo '*' > three/.gitignore
    git -c core.fsmonitor= rm -qrf --cached dist`);
  const shown = [
    ".gitignore",
    ...Object.keys(tracked).sort(),
    "one/x",
    "three/.gitignore",
    "three/x",
    "two/x",
  ];
  const expectShown = async () => {
    const diff = await folded(agent);
    expect([pathsOf(diff.files), diff.folded]).toEqual([shown, [{ path: "dist", files: 1, bytes: 0 }]]);
  };
  await expectShown();
  expect(sh(workspace, `test -e ${hook} || echo no`)).toBe("no\n");
  await agent.apply();
  await expectShown();
});

test("the user's ignored files are shown when changed, and a fold counts them when they are many", async () => {
  const most = LIMITS.diff_unfolded_files;
  const { agent, workspace } = await startInWorkspace({
    ".gitignore": ".env\nout/\nold/\n",
    ".env": "KEY=1\n",
    "old/edited": "old\n",
    ...many(most, "out"),
    ...many(most + 1, "old/gone"),
  });
  await agent.shell("echo KEY=2 > .env; sed -i s/old/new/ out/* old/edited; touch out/{a,b}; rm -r old/gone");
  sh(workspace, "echo mine > out/a");
  const diff = await folded(agent);
  expect(pathsOf(diff.files)).toEqual([
    ".env",
    "old/edited",
    ...Object.keys(many(most, "out")).sort(),
    "out/a",
  ]);
  expect(diff.files.at(-1).conflict).toBe(true);
  expect(diff.patch).toContain("-KEY=1\n+KEY=2\n");
  expect(diff.folded).toEqual([
    { path: "old", files: most + 1, bytes: (most + 1) * 4, deleted: most + 1 },
    { path: "out", files: 1, bytes: 0 },
  ]);
});

test("a changed .env is shown, however many files are changed around it", async () => {
  const count = LIMITS.diff_unfolded_files + 1;
  const { agent } = await startInWorkspace({
    ".gitignore": "out\n",
    "out/.env.local": "old\n",
    ...many(count, "out"),
  });
  await agent.shell("sed -i s/old/new/ out/* out/.env.local");
  expect(await folded(agent)).toMatchObject({
    files: [{ path: "out/.env.local" }],
    folded: [{ modified: count }],
  });
});

test("a folded file is not read", async () => {
  const { daemon, agent } = await startInWorkspace({ ".gitignore": "out\n" }, { fresh: true });
  await agent.write("out/file", "contents\n");
  const hash = createHash("sha256").update("contents\n").digest("hex");
  rmSync(sh(daemon.home, `find "$PWD" -name '*${hash.slice(8)}'`).trim());
  expect((await folded(agent)).folded).toHaveLength(1);
  await expect(folded(agent, { path: "out" })).rejects.toThrow();
});

test("an approval stores only the start of a large diff that nothing folds, and says so", async () => {
  const { daemon, agent } = await startInWorkspace({ a: "old\n" });
  const count = LIMITS.brief_diff_files + 1;
  await agent.shell(`echo new > a; mkdir Many; seq ${count * 400} | split -l 400 -a 3 - Many/`);
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  const { input } = await daemon.call("approval.get", { id: approval });
  expect(input).toMatchObject({ file_count: count + 1, truncated: true });
  expect(input.files).toHaveLength(LIMITS.brief_diff_files);
  expect(input.patch.length).toBeLessThanOrEqual(LIMITS.brief_patch_bytes);
  expect(input.patch).toContain("-old\n+new\n");
});

test("an undo leaves what the user's tools have since put in an installed folder, and takes the rest back", async () => {
  const { agent, workspace } = await startInWorkspace({ ".gitignore": "out\n.env\n", a: "old\n" });
  await agent.shell("mkdir -p out/{gone,same,used}; touch out/{gone,same,used}/{x,y}; echo new | tee a .env");
  await agent.apply();
  sh(workspace, "rm -r out/gone; echo mine | tee out/used/x out/cache .env");
  await expect(agent.undo()).rejects.toThrow("them: .env. Nothing was done.");
  sh(workspace, "echo new > .env");
  expect((await agent.undo()).undone).toMatchObject({ files: 5, left_in: ["out"] });
  expect(sh(workspace, "cat a; find out .env* -type f 2>/dev/null | sort")).toBe(
    "old\nout/cache\nout/used/x\n",
  );
});
