// How outside programs are found and installed. Each test has its own cache and PATH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { isAlive, ROOT, scratch, writeFiles } from "../../support/system.ts";

const GETS_NODE = `while [ "$1" != -p ]; do shift; done; mkdir -p "$2/bin"; ln -s "${process.execPath}" "$2/bin/node"`;

/** An entry point that pretends to run under Node 20, until the launcher has relaunched it. */
const ENTRY = `
import { underSupportedNode } from ${JSON.stringify(join(ROOT, "src/launcher/relaunch.js"))};
if (!process.send || process.env.ALWAYS_OLD) Object.defineProperty(process.versions, "node", { value: "20.0.0" });
await underSupportedNode(async () => {
  const [mode, ...args] = process.argv.slice(2);
  if (mode === "wait") {
    process.on("SIGTERM", () => process.exit(9));
    setInterval(() => {}, 1000);
  }
  console.log(JSON.stringify({ pid: process.pid, args, isRelaunched: "send" in process }));
  process.exitCode = 7;
});`;

/** A machine whose PATH holds only `programs`, which are shell scripts by name. */
function machine(programs) {
  const folder = scratch({ "entry.mjs": ENTRY, calls: "" });
  const install = (name, script) => {
    const preamble = `#!/bin/sh\nPATH=/usr/bin:/bin\necho ${name} "$@" >> "${folder}/calls"`;
    writeFiles(folder, { [`bin/${name}`]: `${preamble}\n${script}\n` });
    chmodSync(join(folder, "bin", name), 0o755);
  };
  for (const [name, script] of Object.entries(programs)) install(name, script);
  const start = (args, more) => {
    const env = { PATH: join(folder, "bin"), XDG_CACHE_HOME: join(folder, "cache"), ...more };
    const child = spawn(process.execPath, [join(folder, "entry.mjs"), ...args], { env });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  return {
    install,
    start,
    cache: join(folder, "cache/toolward"),
    calls: () => readFileSync(join(folder, "calls"), "utf8").split("\n").filter(Boolean),
    async launch(env = {}) {
      const child = start(["end", "two words"], env);
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "exit"),
      ]);
      return { code, stderr, ...(stdout && JSON.parse(stdout)) };
    },
  };
}

const RAN = { code: 7, args: ["two words"], isRelaunched: true };

test.each(["micromamba", "mamba", "conda"])(
  "%s gets Node 24 once, and the launcher says so",
  async (conda) => {
    const { launch, calls, cache } = machine({ [conda]: GETS_NODE });
    const stderr = `toolward: getting Node 24 from conda-forge, once, into ${cache}\n`;
    expect(await launch()).toMatchObject({ ...RAN, stderr });
    expect(await launch()).toMatchObject({ ...RAN, stderr: "" });
    expect(calls()).toEqual([
      expect.stringMatching(/ create .* --override-channels -c conda-forge nodejs=24$/),
    ]);
  },
);

test("a Node on PATH is used if it is new enough, and otherwise one line gives the remedy", async () => {
  const { launch, install, cache } = machine({ node: "echo v22.30.0" });
  const stderr = expect.stringMatching(/^toolward: Node 24 is needed: .*nodejs\.org.*micromamba.*\n$/);
  expect(await launch()).toEqual({ code: 1, stderr });
  install("node", `exec "${process.execPath}" "$@"`);
  expect(await launch()).toMatchObject({ ...RAN, stderr: "" });
  expect(existsSync(cache)).toBe(false);
  expect(await launch({ ALWAYS_OLD: "1" })).toEqual({
    code: 1,
    stderr: expect.stringContaining("is not Node 24"),
  });
});

test("a failed install leaves nothing behind, and an emptied cache is filled again", async () => {
  const { launch, install, cache } = machine({ micromamba: `${GETS_NODE}; echo "no network" >&2; exit 1` });
  expect(await launch()).toEqual({
    code: 1,
    stderr: expect.stringContaining("could not get Node 24 (no network)"),
  });
  install("micromamba", "");
  expect(await launch()).toEqual({ code: 1, stderr: expect.stringContaining("installed no node") });
  expect(readdirSync(cache)).toEqual([]);

  install("micromamba", GETS_NODE);
  expect(await Promise.all([launch(), launch(), launch()])).toMatchObject([RAN, RAN, RAN]);
  rmSync(realpathSync(join(cache, "node")), { recursive: true });
  expect(await launch()).toMatchObject(RAN);
});

test.each([
  ["SIGTERM", 9],
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s to the launcher ends the Node that it started", async (signal, code) => {
  const launcher = machine({ micromamba: GETS_NODE }).start(["wait"]);
  const { pid } = JSON.parse((await once(launcher.stdout, "data"))[0]);
  launcher.kill(signal);
  expect((await once(launcher, "exit"))[0]).toBe(code);
  await until(() => !isAlive(pid));
});
