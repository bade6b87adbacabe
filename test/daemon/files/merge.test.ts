// `plan.merge` brings the user's newer files into a stage, and never loses a change of either side.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, DESCRIBE, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

const FILES = { a: "1\n2\n3\n4\n5\n", "src/b": "b\n", "src/c": "c\n", binary: "\0one" };

const merge = (agent, params = {}) => agent.call("plan.merge", { id: agent.id, ...params });
const diff = (agent) => agent.call("plan.diff", { id: agent.id });
const overlap = (path, plans, users) =>
  `<<<<<<< plan: ${path}\n${plans}=======\n${users}>>>>>>> workspace: ${path}\n`;

/** Runs each case in a workspace of its own, once the plan and then the user have run their commands. */
async function eachCase(cases, check) {
  const daemon = await startDaemon();
  for (const [name, { setUp = "", plan, user, ...expected }] of Object.entries(cases)) {
    const workspace = scratch(FILES);
    sh(workspace, setUp);
    const agent = await agentIn(daemon, workspace);
    await agent.submit("fs.read", { path: "a" });
    await agent.shell(plan);
    sh(workspace, user);
    await check({ agent, workspace, daemon, setUp, plan, user, ...expected }).catch((error) => {
      throw Object.assign(error, { message: `${name}: ${error.message}` });
    });
  }
}

test("two plans edit lines 3 and 1,659 of one file, and both land and are undone", async () => {
  const lines = Array.from({ length: 2000 }, (_, at) => `line ${at + 1}\n`).join("");
  const { daemon, workspace, agent: first } = await startInWorkspace({ long: lines });
  const second = await agentIn(daemon, workspace, { profile: "ci" });
  await first.shell("sed -i 3s/line/first/ long");
  await second.shell("sed -i 1659s/line/second/ long");
  await first.apply();
  await expect(second.apply()).rejects.toMatchObject({ kind: "conflict" });

  const afterFirst = describeTree(workspace);
  const { stdout } = await daemon.cli(["plan", "merge", second.id]);
  const { id: checkpoint } = (await second.checkpoints())[1];
  expect(stdout).toContain("Files merged: long\n");
  expect(stdout).toContain(`toolward plan rollback ${second.id} ${checkpoint}\n`);
  expect(describeTree(workspace)).toBe(afterFirst);
  expect(await daemon.events({ type: "plan.merged" })).toMatchObject([
    { context: { checkpoint, paths: 1, unresolved: 0 } },
  ]);

  await daemon.crashAndRestart();
  const again = await merge(second);
  expect(again).toMatchObject({ merged_count: 0, digest: (await diff(second)).digest });
  expect(again.checkpoint).toBeUndefined();
  expect(await second.call("plan.apply", { id: second.id })).toMatchObject({ state: "applied" });
  expect(sh(workspace, "grep -v line long")).toBe("first 3\nsecond 1659\n");
  await second.undo();
  await first.undo();
  expect(sh(workspace, "cat long")).toBe(lines);
});

test("changes that do not overlap are both kept, byte for byte", async () => {
  const [top, bottom] = ["sed -i 1s/1/one/ a", "sed -i 5s/5/five/ a"];
  const install = "mkdir -p m/n; printf '\\0x' > m/n/x; ln -s n/x m/l; printf '\\0two' > binary; rm src/b";
  // `both` is one shell's way to the same result. Without it, the plan's command and then the user's are.
  const cases = {
    "the same change": { plan: install, user: install, both: install, left: [] },
    "merged by hand in the plan": { plan: `${top}; ${bottom}`, user: bottom },
    "merged by hand in the workspace": { plan: top, user: `${top}; ${bottom}`, left: [] },
    "CRLF, Latin-1, a BOM and no last newline": {
      setUp: String.raw`printf '\xef\xbb\xbf1\r\nGr\xf6\xdfe\r\n3\n4\r\n5' > a`,
      plan: top,
      user: bottom,
    },
    "a mode and a binary's bytes": { plan: "printf '\\0two' > binary", user: "chmod 600 binary" },
    "two modes": { plan: "chmod u+x a src/b", user: "chmod go-r a src; echo more >> src/b" },
    "a deletion and a mode": { plan: "rm binary", user: "chmod +x binary", both: "rm binary" },
    "a locked file": { plan: top, user: `${bottom}; chmod 200 a` },
    "a file in a removed folder": {
      plan: "rm -r src",
      user: "mkdir src/d; echo e > src/d/e",
      both: "rm src/*; mkdir src/d; echo e > src/d/e",
    },
    "a removed folder that the plan adds to": {
      plan: "echo d > src/d",
      user: "rm -r src",
      both: "rm src/*; echo d > src/d",
    },
    "a folder that both remove": { plan: "rm src/b", user: "rm -r src", left: [] },
    "a file where the plan removed a folder": {
      plan: "rm -r src",
      user: "rm -rf src; echo x > src",
      left: [],
    },
    "a file in a removed folder's place, in a removed folder": {
      setUp: "mkdir src/d",
      plan: "rm -r src",
      user: "rmdir src/d; echo x > src/d",
      both: "rm -r src/*; echo x > src/d",
    },
    "a folder that both make": { plan: "mkdir n; echo 1 > n/1", user: "mkdir -p n; echo 2 > n/2" },
  };
  await eachCase(cases, async ({ agent, workspace, setUp, plan, user, both, left }) => {
    const expected = scratch(FILES);
    sh(expected, `${setUp}\n${both ?? `${plan}; ${user}`}`);
    const users = describeTree(workspace);
    const result = await merge(agent);
    expect(result).toMatchObject({ unresolved: [], digest: (await diff(agent)).digest });
    expect(await agent.shell(DESCRIBE)).toBe(describeTree(expected));
    if (left) expect(await agent.changes()).toEqual(left);
    await agent.apply();
    expect(describeTree(workspace)).toBe(describeTree(expected));
    if (!left) await agent.undo();
    expect(describeTree(workspace)).toBe(users);
  });
});

describe("an overlap", () => {
  test("gets markers, which block the apply until the agent has resolved them", async () => {
    const cases = {
      "one line": {
        plan: "sed -i s/3/plan/ a",
        user: "sed -i 's/3/user/; s/5/five/' a",
        text: `1\n2\n${overlap("a", "plan\n", "user\n")}4\nfive\n`,
      },
      "both added": {
        setUp: "rm a",
        plan: "printf 'same\\nplan' > a",
        user: "printf 'same\\nuser' > a",
        text: `same\n${overlap("a", "plan\n", "user\n")}`,
      },
      "the plan deleted it": { plan: "rm a", user: "echo 6 > a", text: overlap("a", "", "6\n") },
      "the user deleted it": { plan: "echo 6 > a", user: "rm a", text: overlap("a", "6\n", "") },
      "the user emptied it": { plan: "rm a", user: ": > a", text: overlap("a", "", "") },
      "the plan removed its folder": {
        path: "src/b",
        plan: "rm -r src",
        user: "echo B > src/b",
        text: overlap("src/b", "", "B\n"),
      },
      "a BOM and CRLF": {
        setUp: String.raw`printf '\xef\xbb\xbf1\r\n' > a`,
        plan: "sed -i s/1/plan/ a",
        user: "sed -i s/1/user/ a",
        text: `\ufeff${overlap("a", "plan\n", "user\n").replaceAll("\n", "\r\n")}`,
      },
    };
    await eachCase(cases, async ({ agent, workspace, path = "a", text }) => {
      const users = describeTree(workspace);
      expect(await merge(agent)).toMatchObject({ unresolved: [path], unresolved_count: 1 });
      expect(await agent.shell(`cat ${path}`)).toBe(text);
      await agent.read(path);
      await agent.shell(`echo still there >> ${path}`);
      await expect(agent.apply()).rejects.toThrow(/conflict markers/);
      expect(describeTree(workspace)).toBe(users);

      await agent.write(path, "resolved\n");
      expect(await merge(agent)).toMatchObject({ merged: [], unresolved: [] });
      expect((await diff(agent)).files.filter((it) => it.conflict || it.changed_by_user)).toEqual([]);
      await agent.apply();
      expect(sh(workspace, `cat ${path}`)).toBe("resolved\n");
    });
  });

  test("is resolved though the file has markers of its own", async () => {
    const own = `<<<<<<< HEAD\n=======\n>>>>>>> main\n${overlap("other", "", "")}`;
    const { agent, workspace } = await startInWorkspace({ a: `${own}last\n` });
    await agent.write("a", `${own}plan\n`);
    sh(workspace, "sed -i s/last/user/ a");
    expect((await merge(agent)).unresolved).toEqual(["a"]);
    await agent.run("fs.edit", { path: "a", old: overlap("a", "plan\n", "user\n"), new: "both\n" });
    await agent.apply();
    expect(sh(workspace, "cat a")).toBe(`${own}both\n`);
  });
});

test("what cannot be merged is refused by name, and nothing changes", async () => {
  const cases = {
    binary: {
      plan: "printf '\\0a' > binary",
      user: "printf '\\0b' > binary",
      named: "Binary files: binary.",
    },
    "a deleted binary": { plan: "rm binary", user: "echo >> binary", named: "Binary files: binary." },
    large: { setUp: "seq 2000000 > l", plan: "echo 1 >> l", user: "echo 2 >> l", named: "8 MiB: l." },
    long: { setUp: "seq 250000 > l", plan: "echo 1 >> l", user: "sed -i 1d l", named: "to compare: l." },
    links: { plan: "ln -s a l", user: "ln -s src l", named: "Links: l." },
    "a file against a folder": { plan: "echo > n", user: "mkdir n", named: "the other: n." },
    "a link in a folder's place": {
      plan: "echo > src/n",
      user: "mv src lib; ln -s lib src",
      named: "the other: src.",
    },
    "a file in a replaced folder": {
      plan: "rm -r src; echo > src",
      user: "echo > src/n",
      named: "the other: src.",
    },
    "a pipe": { plan: "echo > n", user: "mkfifo n", named: "in the workspace: n." },
  };
  await eachCase(cases, async ({ daemon, agent, workspace, named }) => {
    await agent.shell("sed -i s/1/one/ a");
    sh(workspace, "sed -i s/5/five/ a");
    const state = async () => ({
      diff: await diff(agent),
      ...(await agent.call("plan.checkpoints", { id: agent.id, all: true })),
      blobs: readdirSync(join(daemon.home, "stages", agent.id, "blobs")),
    });
    const before = await state();
    await expect(merge(agent)).rejects.toMatchObject({
      kind: "conflict",
      message: expect.stringContaining(named),
    });
    expect(await state()).toEqual(before);
    expect(await merge(agent, { paths: ["a"] })).toMatchObject({ merged: ["a"], unresolved: [] });
  });
});

test("a merge is refused for another digest, an unchanged path, a stranger, and an agent that is paused", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  await agent.shell("sed -i s/1/one/ a");
  sh(workspace, "sed -i s/5/five/ a");
  const { digest } = await diff(agent);
  await expect(merge(agent, { digest: "0" })).rejects.toThrow(/no longer those that you read/);
  await expect(merge(agent, { paths: ["src"] })).rejects.toThrow(/no change at src/);
  await expect(merge(await agentIn(daemon, workspace), { id: agent.id })).rejects.toThrow(/no plan/);
  await daemon.call("plan.pause", { id: agent.id });
  await expect(merge(agent)).rejects.toThrow(/paused/);
  expect((await diff(agent)).digest).toBe(digest);
  expect(await daemon.call("plan.merge", { id: agent.id, digest })).toMatchObject({ merged: ["a"] });
});

test("a hidden file in a removed folder is neither shown nor lost", async () => {
  const profile = { guards: { hidden_paths: [".env"] } };
  const { agent, workspace } = await startInWorkspace(FILES, { profile });
  await agent.shell("rm -r src");
  sh(workspace, "echo secret > src/.env; rm src/b");
  expect(JSON.stringify([await merge(agent), await diff(agent)])).not.toMatch(/\.env|secret/);
  expect(await agent.shell("ls -A")).toBe("a\nbinary\n");
  await agent.apply();
  expect(sh(workspace, "ls -A src")).toBe(".env\n");
});

test("a process that runs on sees the merged file", async () => {
  const { agent, workspace } = await startInWorkspace(FILES);
  await agent.shell("sed -i s/1/one/ a");
  const { process } = await agent.run("shell.start", { command: "until grep five a; do sleep 0.02; done" });
  sh(workspace, "sed -i s/5/five/ a");
  await merge(agent);
  await until(async () => (await agent.run("shell.read", { process, offset: 0 })).output === "five\n");
  await agent.apply();
  expect(sh(workspace, "cat a")).toBe("one\n2\n3\n4\nfive\n");
});

describe("what a merge has brought in is not lost unseen", () => {
  async function merged() {
    const { agent, workspace } = await startInWorkspace(FILES);
    await agent.read("a");
    await agent.write("a", "one\n2\n3\n4\n5\n");
    sh(workspace, "sed -i s/5/five/ a");
    return { agent, workspace, ...(await merge(agent)) };
  }

  test("by a rollback", async () => {
    const { agent, workspace, checkpoint } = await merged();
    await agent.rollBackTo({ id: checkpoint });
    expect(await agent.read("a")).toBe("one\n2\n3\n4\n5\n");
    await expect(agent.apply()).rejects.toMatchObject({ kind: "conflict" });
    expect(sh(workspace, "tail -1 a")).toBe("five\n");
  });

  test("by a write from memory", async () => {
    const { agent, workspace } = await merged();
    await agent.write("a", "one\ntwo\n3\n4\n5\n");
    await expect(agent.apply()).rejects.toMatchObject({ kind: "conflict" });
    await merge(agent);
    await agent.apply();
    expect(sh(workspace, "cat a")).toBe("one\ntwo\n3\n4\nfive\n");
  });

  test("by a command, whose mark outlasts a further merge", async () => {
    const { agent, workspace } = await merged();
    await agent.shell("sed -i s/five/5/ a");
    sh(workspace, "sed -i s/3/three/ a");
    await merge(agent);
    expect((await diff(agent)).files).toMatchObject([{ path: "a", changed_by_user: true }]);
  });
});

test("a rollback is taken back by the command that it prints, also after a crash", async () => {
  const { daemon, agent } = await startInWorkspace(FILES);
  await agent.write("a", "first");
  await agent.write("a", "last");
  const checkpoints = await agent.checkpoints();
  const { stdout } = await daemon.cli(["plan", "rollback", agent.id, checkpoints[0].id]);
  expect(await agent.changes()).toEqual([]);
  expect(await agent.checkpoints()).toEqual(checkpoints);

  await daemon.crashAndRestart();
  const command = /To take it back: toolward (.*)\n/.exec(stdout)[1].split(" ");
  expect((await daemon.cli(["plan", "checkpoints", agent.id])).stdout).toContain(command.at(-1));
  await daemon.cli(command);
  expect(await agent.read("a")).toBe("last");
});
