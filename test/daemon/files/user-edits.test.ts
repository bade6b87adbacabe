// P6: an apply never silently destroys a change of the user's, whenever and however the user makes it.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startDaemon, until } from "../../support/daemon.ts";
import { smallDisk } from "../../support/disks.ts";
import { referenceServer, textOf } from "../../support/mcp.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { scratch } from "../../support/system.ts";
import { agentIn, describeTree, sh, startInWorkspace } from "../../support/workspace.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";

shareDaemons();

const FILES = {
  a: "one\n",
  "src/b": "two\n",
  "src/c": "three\n",
  "out/old": "built\n",
  "photos/cat": "cat\n",
};

async function expectConflict(agent, workspace, named) {
  const theirs = describeTree(workspace);
  await expect(agent.apply()).rejects.toMatchObject({
    kind: "conflict",
    message: expect.stringContaining(named),
  });
  expect(describeTree(workspace)).toBe(theirs);
}

async function marked(agent) {
  const { files } = await agent.call("plan.diff", { id: agent.id });
  return files.filter((file) => file.changed_by_user).map(({ path }) => path);
}

/** Runs each case in a workspace and a plan of its own. */
async function eachCase(daemon, cases, check, params = {}) {
  for (const it of cases) {
    const workspace = scratch(FILES);
    await check(it, await agentIn(daemon, workspace, params), workspace).catch((error) => {
      throw Object.assign(error, { message: `${JSON.stringify(it)}: ${error.message}` });
    });
  }
}

describe("a write's base is the version that the agent last read", () => {
  test("so the user's change since then is a conflict", async () => {
    const write = ["fs.write", { path: "a", content: "agent\n" }];
    const cases = [
      ["echo mine >> a", write],
      ["echo ONE > a.new; mv a.new a", write],
      ["rm a", write],
      ["echo mine >> a", ["fs.delete", { path: "a" }]],
      ["echo mine >> a", ["fs.move", { from: "src/b", to: "a", overwrite: true }]],
      // An edit keeps the user's line, but the agent has still not read it.
      ["echo mine >> a", ["fs.edit", { path: "a", old: "one", new: "1" }], write],
      // A read that starts in the middle does not count as reading the file either.
      ["echo mine >> a", ["fs.read", { path: "a", offset: 8 }], write],
    ];
    await eachCase(await startDaemon(), cases, async ([users, ...calls], agent, workspace) => {
      await agent.read("a");
      sh(workspace, users);
      for (const [tool, input] of calls) await agent.run(tool, input);
      await expectConflict(agent, workspace, ": a.");
    });
  });

  test("also across a crash, and until the user puts it back", async () => {
    const { daemon, agent, workspace } = await startInWorkspace(FILES);
    await agent.read("a");
    await daemon.crashAndRestart();
    sh(workspace, "echo mine >> a");
    await agent.write("a", "one\nagent\n");
    expect((await agent.call("plan.diff", { id: agent.id })).patch).toMatch(/\n one\n\+agent\n$/);
    await expectConflict(agent, workspace, ": a.");
    sh(workspace, "echo one > a");
    await agent.apply();
    await agent.undo();
    expect(sh(workspace, "cat a")).toBe("one\n");
  });

  test("also where it found nothing, and for a file too large to keep", async () => {
    const { agent, workspace } = await startInWorkspace({ large: "line\n".repeat(2 ** 21) });
    expect((await agent.submit("fs.read", { path: "new" })).state).toBe("failed");
    await agent.read("large");
    sh(workspace, "echo mine | tee new >> large");
    await agent.write("new", "agent\n");
    await agent.write("large", "agent\n");
    await expectConflict(agent, workspace, ": large, new.");
  });

  test("and an agent that has read the change, or only edits beside it, applies unasked", async () => {
    const edit = ["fs.edit", { path: "a", old: "one", new: "1" }];
    const [read, write] = [
      ["fs.read", { path: "a" }],
      ["fs.write", { path: "a", content: "1\nmine\n" }],
    ];
    const cases = [
      ["echo mine >> a", read, write],
      ["echo mine >> a", edit],
      ["echo mine >> a", edit, read, write],
      ["echo mine >> a", read, ["shell.exec", { command: "sed -i s/one/1/ a" }]],
      ["cp a a.new; mv a.new a", write],
      ["rm a", read, write],
    ];
    const check = async ([users, ...calls], agent, workspace) => {
      await agent.read("a");
      sh(workspace, users);
      for (const [tool, input] of calls) await agent.submit(tool, input);
      expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
      expect(sh(workspace, "cat a")).toBe("1\nmine\n");
    };
    await eachCase(await startDaemon(), cases, check, { profile: "ci" });
  });

  test("a session's next plan remembers what the last one read and applied", async () => {
    const { agent, workspace } = await startInWorkspace(FILES, { profile: "ci" });
    await agent.read("src/b");
    await agent.write("a", "first\n");
    await agent.write("new", "first\n");
    await agent.apply();
    sh(workspace, "echo mine | tee -a a >> src/b");
    const { id } = await agent.call("plan.create");
    for (const path of ["a", "new", "src/b", "src/c"])
      await agent.call("job.submit", { plan: id, tool: "fs.write", input: { path, content: "second\n" } });
    expect(await marked({ ...agent, id })).toEqual(["a", "src/b"]);
  });
});

test("Toolward's own unlocking of an unreadable file is no change of the user's, but an edit of it is", async () => {
  const daemon = await startDaemon();
  for (const [users, expected] of [
    ["true", []],
    ["echo mine >> locked", ["locked"]],
  ]) {
    const workspace = scratch({ locked: "old\n" });
    sh(workspace, "chmod 200 locked");
    const agent = await agentIn(daemon, workspace);
    await agent.write("locked", "first\n");
    await agent.rollBackTo((await agent.checkpoints())[0]);
    sh(workspace, users);
    await agent.write("locked", "second\n");
    expect(await marked(agent)).toEqual(expected);
  }
});

test("a file that the user has undone is marked when the session's next plan overwrites it", async () => {
  const { agent } = await startInWorkspace(FILES);
  await agent.write("a", "first\n");
  await agent.run("fs.delete", { path: "src/b" });
  await agent.apply();
  await agent.undo();
  const { id } = await agent.call("plan.create");
  for (const path of ["a", "src/b"])
    await agent.call("job.submit", { plan: id, tool: "fs.write", input: { path, content: "second\n" } });
  expect(await marked({ ...agent, id })).toEqual(["a", "src/b"]);
});

test("an unreadable file that a command replaces with a folder gets no mark", async () => {
  const workspace = scratch({ locked: "old\n" });
  sh(workspace, "chmod 200 locked");
  const agent = await agentIn(await startDaemon(), workspace);
  await agent.shell("rm -f locked; mkdir locked; cd locked; touch $(seq 40)");
  expect(await marked(agent)).toEqual([]);
});

test("the copies of the files that a plan reads take no room that another plan needs", async () => {
  const daemon = await startDaemon(await smallDisk());
  const workspace = scratch();
  sh(workspace, "for n in $(seq 40); do (echo $n; yes | head -c 1M) > $n; done");
  const [reader, writer] = [await agentIn(daemon, workspace), await agentIn(daemon, scratch())];
  for (let n = 1; n <= 40; n++) await reader.run("fs.read", { path: `${n}`, limit: 1 });
  await writer.shell("head -c 6M /dev/urandom > large");
  sh(workspace, "echo mine >> 40");
  await reader.write("40", "agent\n");
  await expectConflict(reader, workspace, ": 40.");
});

describe("a change of the user's that the agent was not shown stays unread", () => {
  const LINES = { a: "1\n2\n3\n4\n" };
  const overwrite = ["fs.write", { path: "a", content: "agent\n" }];
  const command = ["shell.exec", { command: "echo agent > a" }];

  const script = (code) => ["code.run", { code }];

  async function expectKept(agent, workspace) {
    await expect(agent.call("plan.apply", { id: agent.id })).rejects.toMatchObject({ kind: "conflict" });
    expect(sh(workspace, "cat a")).toContain("mine");
  }

  async function applyAndGoOn(agent, params = {}, meanwhile = () => {}) {
    await agent.write("other", agent.id);
    expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
    meanwhile();
    const { id } = await agent.call("plan.create", params);
    const run = async (tool, input) =>
      expect(await agent.call("job.submit", { plan: id, tool, input })).toMatchObject({ state: "succeeded" });
    return { ...agent, id, run };
  }

  test.each([
    ["sed -i '1i mine' a", { line: 3, limit: 1 }],
    ["sed -i '1i mine' a", { offset: 5 }],
    ["echo mine >> a", { limit: 3 }],
  ])("after `%s` and a read of only %j", async (users, part) => {
    const daemon = await startDaemon();
    for (const first of [
      ["fs.read", { path: "a" }],
      ["shell.exec", { command: "cat a" }],
    ]) {
      const workspace = scratch(LINES);
      const agent = await agentIn(daemon, workspace, { profile: "ci" });
      await agent.run(...first);
      sh(workspace, users);
      await agent.run("fs.read", { path: "a", ...part });
      await agent.run(...overwrite);
      await expectKept(agent, workspace);
    }
  });

  test("until the agent has read on to the end; and part of an unchanged file is enough", async () => {
    const { agent, workspace } = await startInWorkspace({ ...LINES, b: LINES.a }, { profile: "ci" });
    sh(workspace, "echo mine >> a");
    const { next_offset } = await agent.run("fs.read", { path: "a", limit: 2 });
    await agent.run("fs.read", { path: "a", offset: next_offset });
    await agent.run("fs.read", { path: "b", line: 2, limit: 1 });
    await agent.shell("echo agent | tee a > b");
    expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
  });

  test.each([overwrite, command])("after an apply, when %s comes in the next plan", async (...write) => {
    const daemon = await startDaemon();
    const cases = [
      async (agent, edit) => {
        await agent.read("a");
        edit();
        await agent.run("fs.edit", { path: "a", old: "1", new: "one" });
        return applyAndGoOn(agent);
      },
      async (agent, edit) => {
        await agent.read("a");
        return applyAndGoOn(agent, {}, edit);
      },
      async (agent, edit) => {
        await agent.shell("cat a");
        edit();
        return applyAndGoOn(agent, { follows: agent.id });
      },
    ];
    for (const lead of cases) {
      const workspace = scratch(LINES);
      const first = await agentIn(daemon, workspace, { profile: "ci" });
      const next = await lead(first, () => sh(workspace, "echo mine >> a"));
      await next.run(...write);
      await expectKept(next, workspace);
    }
  });

  test("but a plan that follows another applies unasked over the agent's own work", async () => {
    const { agent } = await startInWorkspace(LINES, { profile: "ci" });
    const build = "mkdir -p dist; date +%N | tee -a a > dist/out; ln -sf $RANDOM link";
    await agent.shell(build);
    const next = await applyAndGoOn(agent, { follows: agent.id });
    await next.run("shell.exec", { command: build });
    expect(await next.call("plan.apply", { id: next.id })).toMatchObject({ state: "applied" });
  });

  test.each([
    ["echo mine >> a", overwrite, "changed_by_user"],
    [
      "echo mine >> a",
      script('await tools.call("fs.write", { path: "a", content: "agent" })'),
      "changed_by_user",
    ],
    ["rm a", overwrite, "conflict"],
  ])("for a write that was sent before the read that showed `%s`", async (users, write, flag) => {
    const { daemon, agent, workspace } = await startInWorkspace(LINES);
    const metadata = { autonomy_guardrails: { required_confirmations: [write[0]] } };
    await daemon.call("plan.import", { id: agent.id, metadata });
    await agent.run("fs.read", { path: "a" });
    const parked = await agent.submit(...write);
    sh(workspace, users);
    await agent.submit("fs.read", { path: "a" });
    await daemon.call("approval.decide", { id: parked.approval, decision: "approve" });
    await agent.ended(parked);
    expect((await agent.call("plan.diff", { id: agent.id })).files).toMatchObject([{ [flag]: true }]);
  });

  test("but a script that reads the change and then writes applies unasked", async () => {
    const { agent, workspace } = await startInWorkspace(LINES, { profile: "ci" });
    sh(workspace, "echo mine >> a");
    const append =
      'tools.call("fs.write", { path: "a", content: (await tools.call("fs.read", { path: "a" })).content + "!" })';
    await agent.run(...script(`await ${append}`));
    expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
  });

  test("when another plan of the session reads it", async () => {
    const { agent, workspace } = await startInWorkspace(LINES, { profile: "ci" });
    sh(workspace, "echo mine >> a");
    const { id } = await agent.call("plan.create");
    await agent.call("job.submit", { plan: id, tool: "fs.read", input: { path: "a" } });
    await agent.call("plan.close", { id });
    await agent.run(...overwrite);
    await expectKept(agent, workspace);
  });
});

describe.each(["overlay", "copy"])("on a %s stage", (stage) => {
  test("what the user changed since the plan began is marked, and needs a person", async () => {
    const cases = [
      ["echo mine >> a", "echo agent > a", ["a"]],
      ["echo mine > new", "echo agent > new", ["new"]],
      ["rm a", "echo agent > a", ["a"]],
      ["mv photos out/", "rm -r out", ["out/photos/cat"]],
      ["mv photos out/; touch out/photos/dog", "rm -r out", ["out/photos/cat", "out/photos/dog"]],
      ["ln -s a link", "rm link", ["link"]],
    ];
    const check = async ([users, command, paths], agent, workspace) => {
      sh(workspace, users);
      const theirs = describeTree(workspace);
      await agent.shell(`${command}; echo harmless > src/c`);
      expect(await marked(agent)).toEqual(paths);
      await expect(agent.call("plan.apply", { id: agent.id })).rejects.toMatchObject({
        kind: "conflict",
        message: expect.stringContaining(paths.join(", ")),
      });
      expect(describeTree(workspace)).toBe(theirs);
      await agent.apply();
      await agent.undo();
      expect(describeTree(workspace)).toBe(theirs);
    };
    await eachCase(await startDaemon({ config: { stage } }), cases, check, { profile: "ci" });
  });

  test("what the user does while a command runs is a conflict", async () => {
    const cases = [
      ["rm -r out", "mv photos out/", "out/photos/cat"],
      ["rm -r out", "mv photos out/; touch out/photos/dog", "out/photos/cat"],
      ["rm -r out", "mkdir out/empty", "out/empty"],
      ["echo agent > out/cat", "mv out gone; mv photos out", "out/cat"],
      ["echo agent >> a", "rm a", ": a."],
      ["sed -i s/two/2/ src/b", "rm src/b", ": src/b."],
      ["sed -i s/two/2/ src/b", "mv src lib", "src/b"],
      ["mv photos out/", "rm -r photos", "out/photos/cat"],
      ["mv a src/", "mv a renamed", ": src/a."],
      ["echo agent >> a", "rm a; mv photos a", "a/cat"],
      ["echo agent > new", "ln -s a new", ": new."],
      ["chmod 750 src", "chmod 700 src", ": src."],
    ];
    const daemon = await startDaemon({ config: { stage } });
    await eachCase(daemon, cases, async ([command, users, named], agent, workspace) => {
      await whileRunning(daemon, agent, command, () => sh(workspace, users));
      await expectConflict(agent, workspace, named);
    });
  });

  test("a merge then has no base, so it puts markers on every difference", async () => {
    const cases = [
      ["echo agent >> a", "echo mine >> a", "a", /^one\n<.*\nagent\n=+\nmine\n>.*\n$/],
      ["echo agent >> a", "rm a", "a", /^<.*\none\nagent\n=+\n>.*\n$/],
      ["rm -r out", "mv photos out/", "out/photos/cat", /^<.*\n=+\ncat\n>.*\n$/],
    ];
    const daemon = await startDaemon({ config: { stage } });
    await eachCase(daemon, cases, async ([command, users, path, text], agent, workspace) => {
      await whileRunning(daemon, agent, command, () => sh(workspace, users));
      expect((await agent.call("plan.merge", { id: agent.id })).unresolved).toEqual([path]);
      expect(await agent.read(path)).toMatch(text);
      await agent.write(path, "resolved");
      await agent.apply();
      expect(sh(workspace, `cat ${path}`)).toBe("resolved");
    });
  });

  test("the user's work on other files, in the same folders, is neither", async () => {
    const options = { config: { stage }, profile: "ci" };
    const { daemon, agent, workspace } = await startInWorkspace(FILES, options);
    const save = () => sh(workspace, "for f in a src/c; do echo mine > $f~; mv $f~ $f; done");
    save();
    await whileRunning(daemon, agent, "sed -i s/two/2/ src/b; touch new src/new; rm -r out", save);
    expect(await marked(agent)).toEqual([]);
    expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
    expect(sh(workspace, "cat a src/*")).toBe("mine\n2\nmine\n");
  });

  test("a file that the user only touches during a command is marked and no conflict, if the agent has read it", async () => {
    const { daemon, agent, workspace } = await startInWorkspace(FILES, { config: { stage }, profile: "ci" });
    await agent.read("a");
    await whileRunning(daemon, agent, "echo agent >> a", () => sh(workspace, "touch a"));
    expect(await marked(agent)).toEqual(["a"]);
    await agent.apply();
    expect(sh(workspace, "cat a")).toBe("one\nagent\n");
  });

  test("a running gated server edits a file that the user saved in place and the agent then read", async () => {
    const files = referenceServer("filesystem", "$\u{7b}workspace}");
    const options = { config: { stage, mcp_servers: { files } }, profile: "ci" };
    const { agent, workspace } = await startInWorkspace(FILES, options);
    const edit = (name, oldText) =>
      agent.run("files.edit_file", { path: join(workspace, name), edits: [{ oldText, newText: "1" }] });
    await agent.run("files.read_text_file", { path: join(workspace, "src/b") });
    sh(workspace, "echo mine >> a");
    await agent.read("a");
    await edit("a", "one");
    expect(await agent.call("plan.apply", { id: agent.id })).toMatchObject({ state: "applied" });
    expect(sh(workspace, "cat a")).toBe("1\nmine\n");
  });

  test("a gated server's edit of a file that the user has just saved is a conflict, and it gets fresh files", async () => {
    const files = referenceServer("filesystem", "$\u{7b}workspace}");
    const { agent, workspace } = await startInWorkspace(FILES, { config: { stage, mcp_servers: { files } } });
    const path = join(workspace, "a");
    const read = async () => textOf(await agent.run("files.read_text_file", { path }));
    const edit = () => agent.run("files.edit_file", { path, edits: [{ oldText: "one", newText: "1" }] });
    expect(await read()).toBe("one\n");
    sh(workspace, "printf 'one\\nmine\\n' > a~; mv a~ a");
    await edit();
    await expectConflict(agent, workspace, ": a.");

    await agent.rollBackTo((await agent.checkpoints())[0]);
    expect(await read()).toBe("one\nmine\n");
    sh(workspace, "printf 'one\\nmine\\nmore\\n' > a~; mv a~ a");
    expect(await read()).toBe("one\nmine\nmore\n");
    await edit();
    await agent.apply();
    expect(sh(workspace, "cat a")).toBe("1\nmine\nmore\n");
  });
});

describe("after the clock was set back", () => {
  const HOUR_MS = 3_600_000;
  const start = {
    /** The workspace's files were made before the step, so their times lie in the future. */
    async "with files dated ahead"() {
      const code = `const fs = require("node:fs"), real = fs.lstatSync, stepped_ms = Date.now();
        delete process.env.NODE_OPTIONS;
        fs.lstatSync = (...args) => {
          const stats = real(...args);
          if (stats?.ctimeMs < stepped_ms) stats.ctimeMs += ${HOUR_MS};
          return stats;
        };`;
      return startDaemon({ env: { NODE_OPTIONS: `--require ${scratch({ "a.cjs": code })}/a.cjs` } });
    },
    async "with a file system that runs ahead"() {
      const { daemon, skip } = await startWithManualClock();
      await skip(-HOUR_MS);
      return daemon;
    },
  };

  test.each(Object.keys(start))("%s, only the user's real edits are conflicts or marks", async (name) => {
    const [quiet, edited, raced] = [scratch(FILES), scratch(FILES), scratch(FILES)];
    const daemon = await start[name]();
    const alone = await agentIn(daemon, quiet, { profile: "ci" });
    await alone.write("a", "agent\n");
    await alone.shell("sed -i s/two/2/ src/b; touch src/new; rm -r out");
    expect(await alone.call("plan.apply", { id: alone.id })).toMatchObject({ state: "applied" });

    const late = await agentIn(daemon, edited);
    sh(edited, "echo mine >> a");
    await late.shell("echo agent | tee a > src/b");
    // The two clocks cannot be compared exactly, so an edit just before the command may count as made during it.
    const { files } = await late.call("plan.diff", { id: late.id });
    expect(files.filter((it) => it.changed_by_user || it.conflict).map(({ path }) => path)).toEqual(["a"]);

    const racing = await agentIn(daemon, raced);
    await whileRunning(daemon, racing, "echo agent | tee a > src/b", () => sh(raced, "echo mine >> a"));
    await expectConflict(racing, raced, ": a.");
  });

  test("an edit from between the plan's start and the step is still marked", async () => {
    const { daemon, skip } = await startWithManualClock();
    const workspace = scratch(FILES);
    const agent = await agentIn(daemon, workspace);
    sh(workspace, "echo mine >> a");
    await skip(-HOUR_MS);
    await agent.shell("echo agent | tee a > src/b");
    expect(await marked(agent)).toEqual(["a"]);
    await agent.apply();
  });
});

/** Has the user act after the command has done its work, and before it ends. */
async function whileRunning(daemon, agent, command, act) {
  const input = { command: `${command}; echo done; exec sleep 60.${process.pid}` };
  const job = await agent.submit("shell.exec", input, { wait_ms: 0 });
  await until(async () => (await daemon.events({ job: job.id, type: "job.progress" })).length > 0);
  act();
  process.kill(Number(sh("/", `pgrep -xf 'sleep 60.${process.pid}'`)), "SIGKILL");
  expect(await agent.ended(job)).toMatchObject({ state: "succeeded" });
}

test("an apply that no person approves is refused for a marked file, and the log says why", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES, { profile: "ci" });
  sh(workspace, "echo mine >> a");
  await agent.shell("echo agent > a");
  await expect(agent.call("plan.apply", { id: agent.id })).rejects.toThrow("changed_by_user");
  expect(sh(workspace, "cat a")).toBe("one\nmine\n");
  expect(await daemon.events({ type: "plan.apply_denied" })).toMatchObject([
    { guard_name: "changed_by_user" },
  ]);
});

test("the approval and the CLI name a marked file", async () => {
  const { daemon, agent, workspace } = await startInWorkspace(FILES);
  sh(workspace, "echo mine >> a");
  await agent.shell("echo agent | tee a > src/b");
  const { approval } = await agent.call("plan.apply", { id: agent.id });
  expect(await daemon.call("approval.get", { id: approval })).toMatchObject({
    rules: ["thresholds.apply", "changed_by_user"],
    reasons: [expect.any(String), expect.stringMatching(/: a\.$/)],
  });
  const { stdout } = await daemon.cli(["plan", "diff", agent.id]);
  expect(stdout).toMatch(/^modified {2}a {2}\(you changed this.*\)\nmodified {2}src\/b\n/);
  expect((await daemon.cli(["plan", "apply", agent.id])).stdout).toMatch(/changes of yours.*: a\n/);
});
