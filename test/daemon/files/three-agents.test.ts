// A morning's review: three agents have worked on the same file, and each plan lands in another way.
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, GIT, sh } from "../../support/workspace.ts";

const SCREEN_LINES = 40;
/** The working files, and all that git shows of the repository. */
const STATE = `${DESCRIBE} | grep -v ' ./.git/'; git status --porcelain --ignored; git for-each-ref; git rev-parse HEAD; git fsck --no-progress`;

function project() {
  const workspace = scratch({
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ name: "app", dependencies: { many: "file:many.tgz" } }),
    "package/package.json": JSON.stringify({ name: "many", version: "1.0.0" }),
  });
  sh(
    workspace,
    `for n in {1..200}; do seq $n > package/$n.js; done; tar czf many.tgz package; rm -r package
    seq -f 'line %g' 2000 > app.js; ${GIT} init -q; git add -A; ${GIT} commit -qm Start`,
  );
  return workspace;
}

test("three agents install, edit one file and commit; one lands plainly, one merged and one as a branch, and all are undone", async () => {
  const workspace = project();
  const before = sh(workspace, STATE);
  const daemon = await startDaemon();
  async function toolward(...args) {
    const { code, stdout, stderr } = await daemon.cli(["plan", ...args]);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const plans = [];
  for (const line of [3, 1659, 900]) {
    const agent = await agentIn(daemon, workspace, { profile: "auto" });
    await agent.shell(`npm install --offline --no-package-lock --no-audit --no-fund --no-update-notifier --silent
      sed -i '${line}s/$/ edited/' app.js; ${GIT} commit -qam 'Edit line ${line}'`);
    const diff = await toolward("diff", agent.id);
    expect(diff).toMatch(/^folded +node_modules\/ +\(20\d files/m);
    for (const text of [`Edit line ${line}`, `+line ${line} edited`]) expect(diff).toContain(text);
    plans.push(agent.id);
    expect(diff.split("\n").length).toBeLessThan(SCREEN_LINES);
  }
  const [first, second, third] = plans;

  await toolward("apply", first);
  expect(await daemon.cli(["plan", "apply", second])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`toolward plan merge ${second}`),
  });
  await toolward("apply", second, "--merge");
  await toolward("apply", third, "--branch", "third");
  expect(sh(workspace, "grep edited app.js; ls node_modules")).toBe(
    "line 3 edited\nline 1659 edited\nmany\n",
  );
  const editOn = (branch) => sh(workspace, `git show ${branch}:app.js | grep edited`);
  expect([`toolward/${first}`, `toolward/${second}`, "third"].map(editOn)).toEqual(
    [3, 1659, 900].map((line) => `line ${line} edited\n`),
  );

  for (const plan of [third, second, first]) await toolward("undo", plan);
  expect(sh(workspace, STATE)).toBe(before);
}, 120_000);
