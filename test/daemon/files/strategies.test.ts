// P6: the same tests for both ways of staging files, overlay and copy.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, describeTree, GIT, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const FILES = {
  "a.txt": "one\n",
  "src/b.txt": "two\n",
  "src/deep/c.txt": "three\n",
  ".gitignore": "*.log\n",
};

const HALF_DONE = {
  effect: "write",
  grants: { workspace: "write", exec: true },
  code: `export async function execute({ then }, ctx) {
    await ctx.fs.write("by-fs", "x");
    await ctx.exec("cp by-fs by-shell && rm -r src");
    ctx.log(await ctx.fs.readText("by-shell"));
    if (then === "throw") throw new Error("half done");
    await ctx.exec("touch late; sleep 60");
  }`,
};

describe.each(["overlay", "copy"])("%s", (stage) => {
  const start = (options = {}) => startInWorkspace(FILES, { config: { stage }, ...options });

  test("file tools and commands see one staged tree, at the workspace's path, and the user sees none of it", async () => {
    const { daemon, agent, workspace } = await start();
    const before = describeTree(workspace);
    await agent.write("new/file.txt", "from fs\n");
    await agent.run("fs.delete", { path: "src/deep", recursive: true });
    expect(await agent.shell("pwd; cat new/file.txt; ls src")).toBe(`${workspace}\nfrom fs\nb.txt\n`);
    expect(await agent.shell("stat -f -c %T .")).toMatch(stage === "overlay" ? /overlay/ : /^(?!overlay)/);

    await agent.shell("echo from shell >> a.txt; echo from nowhere > x.log; mv src lib");
    expect(await agent.read("a.txt")).toBe("one\nfrom shell\n");
    const { entries } = await agent.run("fs.list", { recursive: true });
    expect(entries.map(({ path }) => path)).toEqual([
      ".gitignore",
      "a.txt",
      "lib",
      "lib/b.txt",
      "new",
      "new/file.txt",
    ]);
    const { matches } = await agent.run("fs.search", { pattern: "from|t(wo|hree)" });
    expect(matches.map(({ path }) => path)).toEqual(["a.txt", "lib/b.txt", "new/file.txt"]);

    expect(describeTree(workspace)).toBe(before);
    expect(await (await agentIn(daemon, workspace)).shell(DESCRIBE)).toBe(before);
  });

  test("every kind of file is staged, rolled back, applied and undone exactly", async () => {
    const { agent, workspace } = await start();
    sh(
      workspace,
      "ln -s a.txt link; ln -s /etc outside; mkdir empty locked; touch locked/in; chmod 555 locked; printf '\\0\\1' > bin",
    );
    const before = describeTree(workspace);
    await agent.shell(`set -e; chmod 700 a.txt; ln -sf src link; rmdir empty; mkdir -p new/empty; head -c 70000 /dev/urandom > bin
      rm outside; mkdir outside; touch outside/mine; rm -r src/deep; echo file > src/deep; mv src/b.txt $'we"ird\\n \\xff\\\\ é'
      chmod 755 locked; rm locked/in; touch locked/other; chmod 500 locked; mkdir $'\\xfe'; touch -- $'\\xfe/-rf' '*'`);
    const staged = await agent.shell(DESCRIBE);
    expect((await agent.submit("fs.read", { path: "outside/passwd" })).error.message).toMatch(
      /does not exist/,
    );

    const [first, second] = await agent.checkpoints();
    await agent.rollBackTo(first);
    expect(await agent.changes()).toEqual([]);
    expect(await agent.shell(DESCRIBE)).toBe(before);
    await agent.rollBackTo(second);
    expect(describeTree(workspace)).toBe(before);

    expect(await agent.apply()).toMatchObject({ state: "applied", phase: "apply" });
    expect(describeTree(workspace)).toBe(staged);
    expect(await agent.undo()).toMatchObject({ state: "undone" });
    expect(describeTree(workspace)).toBe(before);
    sh(workspace, "chmod -R u+w .");
  });

  test("a folder that is removed and made again is empty, at every depth", async () => {
    const { agent } = await start();
    await agent.shell("rm -r src && mkdir -p src/deep");
    expect(await agent.changes()).toEqual(["deleted src/b.txt", "deleted src/deep/c.txt"]);
    expect(await agent.shell("find src")).toBe("src\nsrc/deep\n");
  });

  test("what a command locks away from its own owner is still staged", async () => {
    const { agent } = await start();
    await agent.shell("mkdir vault; echo secret > vault/key; chmod 0 vault/key vault");
    expect(await agent.read("vault/key")).toBe("secret\n");
    expect(await agent.shell("stat -c %a vault; chmod 700 vault; stat -c %a vault/key")).toBe("0\n0\n");
  });

  test("a job that fails, is cancelled or is cut off by a crash leaves nothing", async () => {
    const { daemon, agent } = await start({ tools: { half: HALF_DONE } });
    await agent.write("kept", "yes");
    const before = await agent.shell(DESCRIBE);
    const begin = async () => {
      const job = await agent.submit("half", {}, { wait_ms: 0 });
      await until(async () => (await daemon.events({ job: job.id, type: "job.log" })).length > 0);
      return job;
    };

    // biome-ignore lint/suspicious/noThenProperty: plain input
    expect(await agent.submit("half", { then: "throw" })).toMatchObject({ state: "failed" });
    expect(await agent.shell(DESCRIBE)).toBe(before);
    expect(await agent.call("job.cancel", { id: (await begin()).id })).toMatchObject({ state: "cancelled" });
    expect(await agent.shell(DESCRIBE)).toBe(before);
    const cutOff = await begin();
    await daemon.crashAndRestart();
    expect(await agent.ended(cutOff)).toMatchObject({ state: "unknown" });
    expect(await agent.shell(DESCRIBE)).toBe(before);
    expect(await agent.changes()).toEqual(["added kept"]);
  });

  test("the user's edits to other files show through, and survive an apply", async () => {
    const { agent, workspace } = await start();
    await agent.shell("echo mine > a.txt");
    sh(workspace, "echo theirs > src/b.txt; rm src/deep/c.txt");
    expect(await agent.shell("cat src/b.txt; ls src/deep")).toBe("theirs\n");
    await agent.apply();
    expect(sh(workspace, "cat a.txt src/b.txt; ls src/deep")).toBe("mine\ntheirs\n");
  });

  test("an edit that the user makes while a command changes the same file is not overwritten", async () => {
    const { daemon, agent, workspace } = await start();
    const command = "echo mine >> a.txt; echo ready; sleep 2";
    const job = await agent.submit("shell.exec", { command }, { wait_ms: 0 });
    await until(async () => (await daemon.events({ job: job.id, type: "job.progress" })).length > 0);
    writeFileSync(join(workspace, "a.txt"), "theirs\n");
    await agent.ended(job);
    await expect(agent.apply()).rejects.toThrow(/a\.txt/);
    expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("theirs\n");
  });

  test("git works on the stage, and nothing under .git is applied but commits", async () => {
    const { agent, workspace } = await start();
    sh(
      workspace,
      `${GIT} init -q . && ${GIT} add . && ${GIT} commit -qm first; mkdir vendor; cd vendor; ${GIT} init -q .; touch x`,
    );
    const repositories = () =>
      describeTree(join(workspace, ".git")).replace(/^.*(objects\/pack\/|refs\/heads\/toolward).*\n/gm, "") +
      describeTree(join(workspace, "vendor/.git"));
    const before = repositories();
    await agent.shell("rm -rf vendor");
    await agent.write("a.txt", "changed\n");
    expect(await agent.run("git.status")).toEqual({
      branch: "main",
      files: [{ path: "a.txt", status: " M" }],
    });
    expect((await agent.run("git.diff")).patch).toContain("-one\n+changed");

    await agent.shell(
      `${GIT} commit -qam second; echo evil > .git/hooks/pre-commit; mkdir -p new/.GIT; touch new/.GIT/config`,
    );
    expect(await agent.run("git.log", { limit: 1 })).toMatchObject({
      commits: [{ subject: "second" }],
      next_offset: 1,
    });
    expect((await agent.submit("git.diff", { ref: "--output=/tmp/x" })).state).toBe("failed");
    await agent.apply();
    expect(repositories()).toBe(before);
    expect(sh(workspace, `git log --format=%s toolward/${agent.id}`)).toBe("second\nfirst\n");
    expect(sh(workspace, "cat a.txt; ls -A vendor new")).toBe("changed\nnew:\n\nvendor:\n.git\n");
  });

  test.each(["plan.close", "plan.discard", "plan.cancel", "plan.apply"])(
    "%s removes the stage",
    async (method) => {
      const { daemon, agent } = await start();
      await agent.shell("echo x > new");
      expect(readdirSync(join(daemon.home, "stages"))).toEqual([agent.id]);
      await daemon.call(method, { id: agent.id });
      expect(readdirSync(join(daemon.home, "stages"))).toEqual([]);
    },
  );
});

test("a Toolward home inside the workspace is neither seen nor changed", async () => {
  const workspace = scratch(FILES);
  const daemon = await startDaemon({ home: join(workspace, "state/home") });
  const agent = await agentIn(daemon, workspace);
  expect((await agent.submit("git.status")).error.message).toMatch(/not a git repository/);
  expect(
    await agent.shell("ls -A state; mkdir state/home; echo 'stage: none' > state/home/config.yaml"),
  ).toBe("");
  expect((await agent.submit("fs.write", { path: "state/home/config.yaml", content: "" })).state).toBe(
    "failed",
  );
  expect(await agent.changes()).toEqual([]);

  await agent.shell("rm -r state; ln -s /tmp state");
  await expect(agent.apply()).rejects.toThrow(/state\/home/);
  expect(existsSync(join(daemon.home, "operator.token"))).toBe(true);
});

test("`stage: none` writes in place, and only where neither sandbox nor checkpoints are required", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES, { config: { stage: "none" } });
  const careful = await agentIn(daemon, workspace, { profile: { safety: { require_sandbox: false } } });
  expect((await agent.submit("fs.delete", { path: "a.txt" })).error.code).toBe("sandbox_required");
  expect((await careful.submit("shell.exec", { command: "rm a.txt" })).error.code).toBe(
    "checkpoint_required",
  );
  expect(await agent.read("a.txt")).toBe("one\n");

  const bold = await agentIn(daemon, workspace, { profile: "full-auto" });
  await bold.write("new/file", "by fs\n");
  await bold.shell("cp new/file a.txt");
  expect(sh(workspace, "cat a.txt")).toBe("by fs\n");
  expect([await bold.changes(), await bold.checkpoints()]).toEqual([[], []]);
});

test("what is mounted inside a workspace after its first command is seen by the next", async () => {
  const disk = await smallDisk();
  const daemon = await startDaemon(disk);
  const workspace = scratch({ "inner/covered": "" });
  const agent = await agentIn(daemon, workspace);
  expect(await agent.shell("echo staged > a; ls inner")).toBe("covered\n");
  const mount = `mount -t tmpfs inner inner && touch inner/mounted`;
  sh(
    "/",
    `nsenter --target ${daemon.pid} --user --mount --preserve-credentials sh -c 'cd ${workspace} && ${mount}'`,
  );
  expect(await agent.shell("cat a; ls inner")).toBe("staged\nmounted\n");
  expect(await (await agentIn(daemon, workspace)).shell("ls inner")).toBe("mounted\n");
});
