// P5: a command in the jail reaches only what it was granted.
import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { expectRefused, until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { markedSleep, scratch } from "../../support/system.ts";
import { agentIn, startInWorkspace } from "../../support/workspace.ts";

shareDaemons();

test("a command gives its exit code and output, and a non-zero exit is a result", async () => {
  const { agent } = await startInWorkspace({ "sub/a": "" });
  const run = (command, more) => agent.run("shell.exec", { command, ...more });
  expect(await run("ls; cat; echo oops >&2; exit 3", { cwd: "sub", stdin: "in" })).toEqual({
    exit_code: 3,
    stdout: "a\nin",
    stderr: "oops\n",
  });
  expect(await run("no-such-program")).toMatchObject({ exit_code: 127 });
  expect(await run("kill -9 $$")).toMatchObject({ exit_code: 137 });
  expect(await run("node -p 'process.version'")).toMatchObject({ stdout: `${process.version}\n` });
  expect((await agent.submit("shell.exec", { command: "ls", cwd: ".." })).error.message).toMatch(
    /outside the workspace/,
  );
});

test("a command sees no home, no other files, no variables of the daemon's and no network", async () => {
  const [hidden, shared] = [scratch({ key: "private" }), scratch({ tool: "public\n" })];
  let connections = 0;
  const server = createServer(() => connections++).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const home = join(shared, "home");
  const config = { jail: { read_paths: [shared], env: { GIVEN: 1 } } };
  const { agent } = await startInWorkspace({}, { home, config, env: { DAEMONS_OWN: "private" } });
  const succeeds = async (command) => (await agent.run("shell.exec", { command })).exit_code === 0;

  expect(await agent.shell(`cat ${shared}/tool; ls -A ${home}; echo $GIVEN`)).toBe("public\n1\n");
  expect(await agent.shell("env; cat /proc/[0-9]*/environ")).not.toMatch(/private|TOOLWARD/);
  expect(await succeeds("touch /tmp/x ~/x /dev/shm/x")).toBe(true);
  for (const forbidden of [
    `cat ${hidden}/key`,
    `ls ${homedir()}/.profile ${homedir()}/.bashrc | grep .`,
    "cat /etc/shadow",
    ...[shared, home, "/usr", "/etc", "", "/dev"].map((folder) => `touch ${folder}/x`),
    "test -w /proc/sys/kernel/core_pattern",
    `kill -0 ${process.pid}`,
    `echo > /dev/tcp/127.0.0.1/${server.address().port}`,
  ]) {
    expect(await succeeds(forbidden), forbidden).toBe(false);
  }
  expect(connections).toBe(0);
});

test("a command cannot connect to a socket in the workspace, even if it may only read", async () => {
  const connect =
    'require("net").connect("socket", () => process.exit(0)).on("error", () => process.exit(9))';
  const code = `export const execute = (_, ctx) => ctx.exec(["node", "-e", ${JSON.stringify(connect)}]);`;
  const { agent, workspace } = await startInWorkspace(
    {},
    { tools: { reader: { code, grants: { workspace: "read", exec: true } } } },
  );
  const server = createServer((socket) => socket.destroy()).listen(join(workspace, "socket"));
  onTestFinished(() => server.close());
  await once(server, "listening");
  expect(await agent.run("reader")).toMatchObject({ exit_code: 9 });
});

test("a tool without the workspace runs commands that do not see it", async () => {
  const code = `export const execute = ({ path }, ctx) => ctx.exec(["ls", path], { env: { LC_ALL: "C" } });`;
  const { agent, workspace } = await startInWorkspace(
    { a: "" },
    { tools: { blind: { code, grants: { exec: true } } } },
  );
  await agent.shell("test -e a");
  expect(await agent.run("blind", { path: workspace })).toMatchObject({ stdout: "" });
  expect((await agent.run("blind", { path: `${workspace}/a` })).stderr).toMatch(/No such file/);
});

test("the whole process tree ends with the command, its timeout, a cancel and the daemon", async () => {
  const { daemon, agent } = await startInWorkspace({});
  const { sleep, count } = markedSleep();
  const escapees = `(setsid nohup ${sleep} >/dev/null 2>&1 &); trap '' TERM HUP; ${sleep} | ${sleep}`;
  const begin = async (more) => {
    const job = await agent.submit(
      "shell.exec",
      { command: `touch made; echo going; ${escapees}`, ...more },
      { wait_ms: 0 },
    );
    await until(() => count() === 3);
    return job;
  };

  await agent.shell(`${sleep} &`);
  expect(count()).toBe(0);
  const { error } = await agent.ended(await begin({ timeout_ms: 1500 }));
  expect(error).toMatchObject({ code: "timeout", message: expect.stringContaining("going") });
  await until(() => count() === 0);
  await agent.call("job.cancel", { id: (await begin()).id });
  await until(() => count() === 0);
  await begin();
  await daemon.crashAndRestart();
  await until(() => count() === 0);
  expect(await agent.changes()).toEqual([]);
});

test("memory and output are bounded, and output streams as progress", async () => {
  const { daemon, agent } = await startInWorkspace({}, { config: { jail: { memory_mb: 400 } } });
  const errorOf = async (command) => (await agent.submit("shell.exec", { command })).error;
  const hog = "node -e 'globalThis.kept = Buffer.alloc(2e8, 1); setTimeout(() => {}, 60000)'";
  expect(await errorOf(`${hog} & ${hog} & ${hog}`)).toMatchObject({ code: "memory_limit" });
  expect(await errorOf("head -c 500M /dev/zero > /dev/shm/big; sleep 60")).toMatchObject({
    code: "memory_limit",
  });

  const flood = await agent.run("shell.exec", { command: "echo first; yes | head -c 100M; echo last" });
  expect(flood).toMatchObject({
    truncated: true,
    stdout: expect.stringMatching(/^first\n[y\n]+\[\d+ bytes left out]\n[y\n]+last\n$/),
  });
  expect(flood.stdout.length).toBeLessThan(300_000);

  const job = await agent.submit("shell.exec", { command: "echo early; sleep 60" }, { wait_ms: 0 });
  const progress = await until(async () => (await daemon.events({ job: job.id, type: "job.progress" }))[0]);
  expect(progress.reason).toBe("early\n");
});

test("where no jail can be had a command is refused with the reason and the remedy, and doctor says so", async () => {
  const cache = scratch({
    "toolward/bwrap/bin/bwrap":
      "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1",
    "toolward/rg/bin/rg": "",
  });
  chmodSync(join(cache, "toolward/bwrap/bin/bwrap"), 0o755);
  const { daemon, agent, workspace } = await startInWorkspace({ a: "1" }, { env: { XDG_CACHE_HOME: cache } });
  const job = await agent.submit("shell.exec", { command: "touch ran" });
  await expectRefused(daemon, job, "sandbox_required");
  expect(job.error.message).toMatch(/No permissions.*Allow unprivileged user namespaces/);
  expect(await daemon.cli(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/fail +jail +.*No permissions/),
  });
  await agent.write("a", "file tools still work");

  // A profile that requires no sandbox runs it unjailed, on a copy.
  const bold = await agentIn(daemon, workspace, { profile: "full-auto" });
  const { sleep, count } = markedSleep();
  await bold.shell(`cp a b; ${sleep} &`);
  expect([await bold.changes(), readdirSync(workspace)]).toEqual([["added b"], ["a"]]);
  await until(() => count() === 0);
  // A server that leaves the process group, and keeps the command's output open, does not hold the job.
  const escaped = await bold.shell("setsid sleep 100 & echo $!; until [ $(ps -o sid= $!) = $! ]; do :; done");
  process.kill(Number(escaped), "SIGKILL");
  await bold.submit("shell.exec", { command: `${sleep} | ${sleep}` }, { wait_ms: 0 });
  await until(() => count() === 2);
  await daemon.crashAndRestart();
  await until(() => count() === 0);
});

test("doctor passes on a machine that has a jail", async () => {
  const { daemon, workspace } = await startInWorkspace({});
  const { code, json } = await daemon.cli(["doctor", "--json", "--workspace", workspace]);
  expect(json.checks.filter(({ result }) => result !== "ok")).toEqual([]);
  expect(json.checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["jail", "jail: network", "overlay"]),
  );
  expect(code).toBe(0);
});
