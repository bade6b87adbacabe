// A plan's commands, background processes, MCP servers and file tools all see the same files at once.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { scriptedServer } from "../../support/mcp.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep } from "../../support/system.ts";
import { describeTree, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

/** Starts a shell in the background, and returns a function that has it run one line. */
async function backgroundShell(agent) {
  const process = await start(agent, "bash");
  return async (line) => {
    await agent.run("shell.write", { process, text: `${line}; echo END\n` });
    return (await outputUntil(agent, process, "END\n")).slice(0, -4);
  };
}

describe.each(["overlay", "copy"])("on a %s stage", (stage) => {
  const begin = (files, { config, ...options } = {}) =>
    startInWorkspace(files, { config: { stage, ...config }, ...options });

  test("a file tool's edit reaches the watchers of a running process", async () => {
    const { agent, workspace } = await begin({ "src/a.js": "old", "src/b.js": "old", "src/c.js": "old" });
    const watcher = `const fs = require("fs");
      const tell = (who, path) => console.log(who, path, fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "gone");
      fs.watch("src/a.js", () => tell("file", "src/a.js"));
      fs.watch("src/c.js", () => tell("other", "src/c.js"));
      fs.watch("src", (_, name) => tell("folder", "src/" + name));
      console.log("watching");`;
    const process = await start(agent, `node -e '${watcher}'`);
    await outputUntil(agent, process, "watching");
    for (const text of ["one", "two"]) {
      await agent.write("src/a.js", text);
      await outputUntil(agent, process, `file src/a.js ${text}`);
    }
    for (const text of ["three", "four"]) {
      await agent.shell(`printf ${text} > src/c.js`);
      await outputUntil(agent, process, `other src/c.js ${text}`);
    }
    await agent.write("src/new.js", "made");
    await outputUntil(agent, process, "folder src/new.js made");
    await agent.run("fs.delete", { path: "src/b.js" });
    await outputUntil(agent, process, "folder src/b.js gone");
    expect(readFileSync(join(workspace, "src/a.js"), "utf8")).toBe("old");
  });

  test("what a process writes is seen by file tools and commands, and is in the diff and the apply", async () => {
    const { agent, workspace } = await begin({ a: "old", gone: "" });
    const run = await backgroundShell(agent);
    await run("echo new > a; rm gone");
    expect(await agent.read("a")).toBe("new\n");
    await run("mkdir d; echo one > d/b");
    expect(await agent.shell("cat d/b; echo two > c")).toBe("one\n");
    expect(await run("cat c; touch e")).toBe("two\n");
    expect(await agent.changes()).toEqual(["modified a", "added c", "added d/b", "added e", "deleted gone"]);
    await run("echo last > f");
    await agent.apply();
    expect(readFileSync(join(workspace, "f"), "utf8")).toBe("last\n");
  });

  test("a rollback keeps what a process wrote before the checkpoint, and drops what it wrote after", async () => {
    const { agent } = await begin({});
    const run = await backgroundShell(agent);
    await run("touch before");
    const write = await agent.submit("fs.write", { path: "by-tool", content: "" });
    const checkpoint = (await agent.checkpoints()).find(({ job }) => job === write.id);
    await run("touch after");
    await agent.rollBackTo(checkpoint);
    expect([await agent.changes(), await agent.shell("ls")]).toEqual([["added before"], "before\n"]);
  });

  test("a job that fails leaves no changes, also for a running process, whose open log is kept", async () => {
    const { agent } = await begin({ a: "old", b: "kept" });
    const run = await backgroundShell(agent);
    await run("exec 3> log; echo first >&3; touch earlier");
    const { sleep, count } = markedSleep();
    const command = `echo new > a; rm b; mkdir d; touch d/c; ${sleep}`;
    const job = await agent.submit("shell.exec", { command }, { wait_ms: 0 });
    await until(count);
    await agent.call("job.cancel", { id: job.id });
    await agent.ended(job);
    expect(await run("echo second >&3; cat a b; ls")).toBe("oldkepta\nb\nearlier\nlog\n");
    expect(await agent.changes()).toEqual(["added earlier", "added log"]);
    expect(await agent.read("log")).toBe("first\nsecond\n");
  });

  test("the user's edit beside a running process is seen, and is never overwritten unseen", async () => {
    const { agent, workspace } = await begin({ a: "old", b: "old" });
    const run = await backgroundShell(agent);
    expect(await run("cat a b; ls new 2>/dev/null")).toBe("oldold");
    function save(name, text) {
      writeFileSync(join(workspace, "saving"), text);
      renameSync(join(workspace, "saving"), join(workspace, name));
    }
    save("a", "saved");
    save("new", "made");
    expect(await agent.shell("cat a new")).toBe("savedmade");
    expect(await run("cat a")).toBe("saved");

    await run("old=$(cat b)");
    save("b", "the user's");
    await run("echo $old and more > b");
    const before = describeTree(workspace);
    await expect(agent.apply()).rejects.toMatchObject({ kind: "conflict" });
    expect(describeTree(workspace)).toBe(before);
  });

  test("a link that a process puts in a folder's place does not lead a file tool's write out of the jail", async () => {
    const { agent, workspace } = await begin({ "d/a": "old" });
    const before = describeTree(workspace);
    const swapping = `while :; do rm -rf d; ln -s ${workspace} d; rm -f d; mkdir d; done 2>/dev/null`;
    const process = await start(agent, swapping);
    for (let round = 0; round < 15; round++)
      expect((await agent.submit("fs.write", { path: "d/a", content: `${round}` })).state).toMatch(
        /succeeded|failed/,
      );
    expect(await agent.run("shell.read", { process })).toMatchObject({ running: true });
    expect(describeTree(workspace)).toBe(before);
  });

  test("a folder that an earlier command or a file tool made can be renamed", async () => {
    const { agent } = await begin({});
    await agent.shell("mkdir made; touch made/a");
    await agent.write("written/b", "");
    await agent.shell(`node -e 'fs.renameSync("made", "one"); fs.renameSync("written", "two")'`);
    expect(await agent.changes()).toEqual(["added one/a", "added two/b"]);
  });

  test("a gated server keeps its state across an edit, sees the edit, and shares the plan's loopback", async () => {
    const { agent } = await begin({ a: "old" }, { config: { mcp_servers: { s: scriptedServer() } } });
    const inServer = async (command) => JSON.stringify(await agent.run("s.sh", { command }));
    const server = `require("http").createServer((_, r) => r.end("served")).listen(3000, () => console.log("up"))`;
    await outputUntil(agent, await start(agent, `node -e '${server}'`), "up");
    const started = "readlink /proc/self/ns/pid; cut -d' ' -f22 /proc/$PPID/stat";
    const first = await inServer(started);
    await agent.write("a", "edited");
    expect(await inServer("cat a")).toContain("edited");
    expect(await inServer(started)).toBe(first);
    const get = `${process.execPath} -e 'fetch("http://localhost:3000").then((r) => r.text()).then(console.log)'`;
    expect(await inServer(get)).toContain("served");
  });
});

test("where an overlay cannot rename a folder of the user's, the result says what to use", async () => {
  const { agent } = await startInWorkspace({ "theirs/a": "" }, { config: { stage: "overlay" } });
  const { hint } = await agent.run("shell.exec", { command: `node -e 'fs.renameSync("theirs", "ours")'` });
  expect(hint).toContain("Use `mv`");
  await agent.shell("mv theirs ours");
  expect(await agent.changes()).toEqual(["added ours/a", "deleted theirs/a"]);
});
