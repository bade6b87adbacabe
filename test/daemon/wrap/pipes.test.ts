import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { shareDaemons } from "../../support/sharing.ts";
import { runCli, scratch } from "../../support/system.ts";
import { NO_KEYS, startWrapping, TOOLWARD } from "./wrapping.ts";

shareDaemons();

const digest = (bytes) => createHash("sha1").update(bytes).digest("hex");

test("a wrapped program has its pipes byte for byte, its exit code and its signals, and its changes are staged", async () => {
  const { daemon, workspace, wrap, running, newestRun } = await startWrapping({ "sub/old.txt": "old\n" });
  const input = randomBytes(3_000_000);
  const copied = await wrap(["--", "sh", "-c", "cat; printf '\\377oops' >&2; exit 7"], {
    stdin: input,
    encoding: "buffer",
  });
  expect([copied.code, digest(copied.stdout)]).toEqual([7, digest(input)]);
  expect(copied.stderr.toString("latin1")).toMatch(
    /^\xffoops\nNo changes\. The plan \w+ is closed\.\nSpent: \$0\.00\n$/,
  );
  expect(await daemon.call("status")).toMatchObject({ plans: { open: 0 }, sessions: { active: 0 } });

  const line = `${TOOLWARD} wrap -- sh -c 'for i in 1 2 3; do echo $i >&2; echo -; done; exec yes' 2>&1 | head -7 | xargs
    echo "\${PIPESTATUS[0]}"`;
  const cutShort = await promisify(execFile)("bash", ["-c", line], { cwd: workspace, env: daemon.env });
  expect(cutShort.stdout).toBe("1 - 2 - 3 - y\n141\n");

  const trapping = await running(
    "trap 'echo caught; exit 9' INT; curl -s http://asked.invalid >&2; echo ready; sleep 600",
  );
  await expect
    .poll(() => trapping.printed.stderr)
    .toMatch(/The host asked.invalid was refused.*: toolward approve apr_/);
  trapping.child.kill("SIGINT");
  expect(await trapping.ended).toMatchObject({ code: 9, stdout: "ready\ncaught\n" });

  const script = "pwd; echo new > new.txt; rm old.txt; curl -s http://refused.invalid >/dev/null";
  const changed = await wrap(["--workspace", "..", "--", "sh", "-c", script], {
    cwd: join(workspace, "sub"),
  });
  const { plan } = await newestRun();
  expect(changed).toMatchObject({ code: 0, stdout: `${workspace}/sub\n` });
  expect(changed.stderr).toContain(
    `Staged in ${plan}: 2 files\n  added     sub/new.txt\n  deleted   sub/old.txt\nSpent: $0.00\nRefused hosts: refused.invalid\n`,
  );
  expect(changed.stderr).toContain("give the next run: --allow-host refused.invalid\n");
  expect(changed.stderr).toContain(`Next: toolward plan diff ${plan}`);
  expect(existsSync(join(workspace, "sub/new.txt"))).toBe(false);
  await daemon.call("plan.apply", { id: plan });
  expect(readFileSync(join(workspace, "sub/new.txt"), "utf8")).toBe("new\n");
});

test("a program waits for a reader that is slow, and can be stopped meanwhile", async () => {
  const { daemon, running } = await startWrapping();
  const script = "echo ready; read; for i in $(seq 400); do head -c 500000 /dev/zero; echo $i > count; done";
  const { child, plan, process: id, ended } = await running(script);
  child.stdout.pause();
  child.stdin.write("\n");
  const count = async () => /^\+(\d+)$/m.exec((await daemon.call("plan.diff", { id: plan })).patch)?.[1];
  let counts = [];
  await until(async () => {
    counts = [await count(), ...counts.slice(0, 9)];
    return counts.length === 10 && counts.every((it) => it && it === counts[0]);
  }, "the program waits");
  expect(Number(counts[0])).toBeLessThan(100);
  await daemon.call("process.stop", { id });
  child.stdout.resume();
  expect((await ended).stderr).toContain("Toolward stopped the program: the operator stopped it.");
});

test("the command is found on the operator's PATH, with its installation, and only the terminal's variables go with it", async () => {
  const { daemon, wrap } = await startWrapping({ "notes.txt": "" });
  const installed = scratch({
    "bin/.keep": "",
    "lib/node_modules/agent/cli.js": `#!/usr/bin/env node\nconst { SECRET, COLORTERM } = process.env;
      try { require("fs").writeFileSync(__filename, ""); } catch ({ code }) { console.log(require("part"), code, SECRET, COLORTERM); }`,
    "lib/node_modules/part/index.js": "module.exports = 'whole'",
  });
  chmodSync(join(installed, "lib/node_modules/agent/cli.js"), 0o755);
  symlinkSync("../lib/node_modules/agent/cli.js", join(installed, "bin/agent"));
  const env = {
    PATH: `${installed}/bin:${process.env.PATH}`,
    SECRET: "kept out",
    COLORTERM: "truecolor",
    NO_COLOR: "1",
  };
  expect(await wrap(["--", "agent"], { env })).toMatchObject({
    code: 0,
    stdout: "whole EROFS undefined truecolor\n",
  });

  const { audit } = await daemon.call("status");
  expect(await wrap(["--", "agent"])).toMatchObject({
    code: 127,
    stderr: 'The command "agent" was not found on PATH. Install it, or give its path.\n',
  });
  expect(await wrap(["true", "--version"])).toMatchObject({ code: 2, stdout: "" });
  expect(await wrap(["--", "./notes.txt"])).toMatchObject({ code: 126 });
  expect((await daemon.call("status")).audit).toEqual(audit);
});

test("a start that the profile refuses, or that comes in a pause, runs nothing and leaves nothing open", async () => {
  const { daemon, workspace } = await startWrapping();
  const start = (params) =>
    daemon.call("wrap.start", { command: ["true"], program: "/bin/true", cwd: workspace, ...params });
  const profile = await daemon.profile({ guards: { tool_denylist: ["wrap.*"] } });
  await expect(start({ profile })).rejects.toThrow(
    /^The program was not started: wrap.start is on the profile's denylist \("wrap.\*"\)\.$/,
  );
  await expect(start({ profile: "nonesuch" })).rejects.toThrow(/nonesuch/);
  await daemon.call("daemon.pause");
  await expect(start()).rejects.toThrow("Toolward is paused");
  await daemon.call("daemon.resume");
  expect(await daemon.events({ type: "process.started" })).toEqual([]);
  expect(await daemon.call("status")).toMatchObject({ plans: { open: 0 }, sessions: { active: 0 } });

  const agent = await daemon.agent({ workspace });
  expect(await agent.submit("wrap.start", { command: "true" })).toMatchObject({
    state: "denied",
    attempts: 0,
  });
  const caller = await daemon.connect(daemon.operatorToken);
  await caller.call("wrap.start", {
    command: ["sleep", "600"],
    program: "/bin/sleep",
    cwd: workspace,
    profile: "manual",
  });
  caller.close();
  await until(
    async () => (await daemon.call("wrap.list")).runs[0].ended_because === "its terminal was closed",
  );
});

test("without a jail no program is wrapped, under any profile", async () => {
  const cache = scratch({ "toolward/bwrap/bin/bwrap": "#!/bin/sh\nexit 1", "toolward/rg/bin/rg": "" });
  chmodSync(join(cache, "toolward/bwrap/bin/bwrap"), 0o755);
  const { daemon, workspace } = await startWrapping({}, { env: { XDG_CACHE_HOME: cache } });
  for (const profile of ["auto", "full-auto"])
    await expect(
      daemon.call("wrap.start", { command: ["true"], program: "/bin/true", cwd: workspace, profile }),
    ).rejects.toThrow(/no jail|needs a jail/);
  expect(await daemon.events({ type: "process.started" })).toEqual([]);
});

test("wrap starts the daemon, which does not inherit the caller's keys", async () => {
  const home = scratch();
  writeFileSync(join(home, "config.yaml"), "port: 0");
  const env = { ...process.env, ...NO_KEYS, TOOLWARD_HOME: home, OPENAI_API_KEY: "dummy-key-of-the-first" };
  onTestFinished(() => runCli(["stop"], { env }).then(() => {}));
  const { stdout } = await runCli(["wrap", "--", "sh", "-c", "echo $OPENAI_BASE_URL"], {
    cwd: scratch(),
    env,
  });
  expect(stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/models\/openai\/v1\n$/);
  const { pid } = JSON.parse(readFileSync(join(home, "daemon.json"), "utf8"));
  expect(readFileSync(`/proc/${pid}/environ`, "latin1")).not.toContain("dummy-key");
});
