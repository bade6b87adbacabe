// A program's three streams behave as they do in a shell, with a jail and without.
import { chmodSync, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { RIPGREP, requireProgram } from "../../../src/launcher/programs.js";
import { until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { markedSleep, scratch, writeFiles } from "../../support/system.ts";
import { startInWorkspace } from "../../support/workspace.ts";

const rg = requireProgram(RIPGREP);

function withoutJail() {
  const cache = scratch({ "toolward/bwrap/bin/bwrap": "#!/bin/sh\nexit 1" });
  chmodSync(join(cache, "toolward/bwrap/bin/bwrap"), 0o755);
  return { XDG_CACHE_HOME: cache, PATH: `${dirname(rg)}:${process.env.PATH}` };
}

describe.each([
  ["in a jail", true],
  ["without a jail", false],
])("%s", (_, jail) => {
  async function start(config = {}) {
    const { daemon, agent } = await startInWorkspace(
      { "hay.txt": "a needle\n" },
      {
        profile: "full-auto",
        env: jail ? {} : withoutJail(),
        config: { jail: { read_paths: [join(rg, "../..")] }, ...config },
      },
    );
    return { daemon, agent, run: (command, stdin) => agent.run("shell.exec", { command, stdin }) };
  }
  const gave = (stdout, stderr = "", exit_code = 0) => ({ stdout, stderr, exit_code });

  test("no input is /dev/null, and the other streams are pipes that can be opened by name", async () => {
    const { run } = await start();
    expect((await run("uname -n")).stdout === "toolward\n").toBe(jail);
    expect(await run(`${rg} needle`)).toEqual(gave("hay.txt:a needle\n"));
    expect(await run("readlink /proc/self/fd/0; cat /dev/stdin")).toEqual(gave("/dev/null\n"));
    expect(await run("echo a >/dev/stderr; echo b >&2; echo c >/dev/stderr")).toEqual(gave("", "a\nb\nc\n"));
    expect(await run("echo a; echo b | tee /dev/stdout")).toEqual(gave("a\nb\nb\n"));
    expect(await run(`${rg} needle`, "one\npiped needle\n")).toEqual(gave("piped needle\n"));
    // Standard input can be opened a second time, after it has ended.
    expect(await run("cat /dev/stdin; cat /dev/stdin", "given")).toEqual(gave("given"));
    expect(await run("test -p /dev/stdin -a -p /dev/stdout -a -p /dev/stderr", "given")).toEqual(gave(""));
  });

  test("output is whole and in order, exit codes are exact, and no descriptor stays open", async () => {
    const { daemon, run } = await start();
    const lines = Array.from({ length: 40_000 }, (_, index) => `${index}\n`).join("");
    expect(await run("tee /dev/stderr; exit 3", lines)).toEqual(gave(lines, lines, 3));
    const openCount = () => readdirSync(`/proc/${daemon.pid}/fd`).length;
    const before = openCount();
    for (const stdin of [undefined, lines]) {
      for (let code = 0; code < 256; code += 17)
        expect(await run(`echo last; exit ${code}`, stdin)).toEqual(gave("last\n", "", code));
      expect(await run("kill -9 $$", stdin)).toMatchObject({ exit_code: 137 });
      expect(await run("no-such-program", stdin)).toMatchObject({ exit_code: 127 });
    }
    // The daemon keeps one batch of unused pipes open, hence the margin.
    await until(() => openCount() < before + 60);
  });

  test("a background process that holds all three streams does not hold the call", async () => {
    const { run } = await start();
    const { sleep, count } = markedSleep();
    const unread = "x".repeat(1_000_000);
    expect(await run(`exec 7<&0; ${sleep} <&7 & echo done`, unread)).toEqual(gave("done\n"));
    await until(() => count() === 0);
  });

  test("an MCP server's streams are pipes too, and its last words are heard", async () => {
    const { args, ...server } = scriptedServer({ jail });
    const wrapped = (script) => ({
      ...server,
      command: "sh",
      args: ["-ec", script, process.execPath, ...args],
    });
    const { daemon, agent } = await start({
      mcp_servers: {
        named: wrapped('echo starting >/dev/stderr; exec "$0" "$1" </dev/stdin >/dev/stdout'),
        dying: wrapped("echo no licence >/dev/stderr; exit 4"),
      },
    });
    expect(textOf(await agent.run("named.sh", { command: "echo heard" }))).toBe("heard\n");
    const problem = async () => (await daemon.call("status")).mcp_servers[1].problem;
    expect(await until(problem)).toBe("it ended (exit code 4).\nno licence");
  });
});

test("commands need no temporary folder, and pipes that a crash left are removed", async () => {
  const { daemon, agent } = await startInWorkspace({}, { env: { TMPDIR: join(scratch(), "missing") } });
  expect(await agent.shell("echo hello > /dev/stdout")).toBe("hello\n");
  writeFiles(daemon.home, { "pipes/left/0": "" });
  await daemon.crashAndRestart();
  expect(existsSync(join(daemon.home, "pipes/left"))).toBe(false);
});
