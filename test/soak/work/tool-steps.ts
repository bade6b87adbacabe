// What an agent does with tools, over any kind of connection. `run` gives a call's result as text, and throws if it failed.
import { match, rejects } from "node:assert/strict";
import { DOWNLOAD_BYTES } from "../server.ts";
import { MODULES, moduleText } from "./project.ts";

const exec = async ({ run }, command, more = {}) =>
  match(
    await run("shell.exec", { command: `set -e; ${command}; echo finished $((6 * 7))`, ...more }),
    /finished 42/,
  );

const anyModule = (random) => `src/m${random.int(0, MODULES - 1)}.js`;

/** Starts a background process, and reads until it has printed what `pattern` finds. */
async function startUntil({ run }, input, pattern) {
  const [process] = /prc_\w+/.exec(await run("shell.start", input));
  for (let seen = "", reads = 0; reads < 10; reads++) {
    seen += await run("shell.read", { process, wait_ms: 20_000 });
    if (pattern.test(seen)) return { process, found: pattern.exec(seen)[1] };
  }
  throw new Error(`${input.command} never printed ${pattern}`);
}

async function editFiles({ run, random }) {
  const [path, label] = [anyModule(random), random.tag()];
  await run("fs.read", { path });
  await run("fs.write", { path, content: moduleText(label) });
  await run("fs.edit", { path, old: "value7 = 7;", new: "value7 = 8;" });
  await run("fs.write", { path: "draft.txt", content: label });
  await run("fs.move", { from: "draft.txt", to: "final.txt", overwrite: true });
  await run("fs.delete", { path: "final.txt" });
}

async function readFiles({ run, random }) {
  await run("fs.list", { recursive: true });
  match(await run("fs.search", { pattern: "value42 " }), /src\/m/);
  await run("fs.read", { path: anyModule(random) });
}

async function serve(work) {
  const { process, found } = await startUntil(work, { command: "node serve.mjs" }, /Listening on (\d+)/);
  await exec(work, `curl -fsS 127.0.0.1:${found}`);
  await work.run("shell.stop", { process });
}

async function useTerminal(work) {
  const { process } = await startUntil(work, { command: "seq 3000; exec cat", tty: true }, /3000/);
  await work.run("shell.write", { process, text: "hello\n" });
  await work.run("shell.stop", { process });
}

/** With -p, curl asks the proxy for a tunnel. With --noproxy '*', it uses the port as the jail's loopback has it. */
async function download(work) {
  const way = work.random.pick([
    "--noproxy '' -x $HTTP_PROXY",
    "--noproxy '' -px $HTTP_PROXY",
    "--noproxy '*'",
  ]);
  await exec(work, `test $(curl -fsS ${way} ${work.server.url}/download | wc -c) = ${DOWNLOAD_BYTES}`);
  await exec(work, `curl -s ${way} ${work.server.url}/endless | head -c 1000 > /tmp/part`);
}

const INSTALL = `mkdir -p node_modules/lib ~/.cache; head -c 300000 /dev/urandom | tee ~/.cache/archive /tmp/archive |
  split -b 1000 -a 3 - node_modules/lib/part-`;

const SCRIPT = `const { matches } = await tools.call("fs.search", { pattern: "value1 ", limit: 5 });
return (await Promise.all(matches.map(({ path }) => tools.call("fs.read", { path })))).length;`;

/** By name, each with its weight. */
export const TOOL_STEPS = {
  "Bursts of calls to an isolate": [
    8,
    ({ run, random }) =>
      Promise.all(Array.from({ length: 10 }, () => run("soak.echo", { text: random.tag() }))),
  ],
  "Calls to a worker": [3, ({ run, random }) => run("soak.worker", { text: random.tag() })],
  "Calls that use `crypto.subtle`": [1, ({ run }) => run("soak.digest")],
  "Calls that are retried": [1, ({ run }) => run("soak.echo", { fail: 1, retryable: true })],
  "Calls that time out": [
    1,
    ({ run }) => rejects(run("soak.slow", { sleep_ms: 60_000 }), /timeout|timed out/),
  ],
  "Calls that wait for approval": [
    3,
    ({ run, random }) => run("soak.mail", { to: random.tag() }, /denied|expired/),
  ],
  Scripts: [2, ({ run }) => run("code.run", { code: SCRIPT })],
  "Searches and reads": [10, readFiles],
  "Edits of files": [10, editFiles],
  Commands: [
    10,
    (work) => exec(work, `grep -c value src/*.js; echo "// $RANDOM" >> ${anyModule(work.random)}`),
  ],
  "Commands that leave a child": [2, (work) => exec(work, "(setsid sleep 600 > /dev/null 2>&1 &)")],
  "Installs of 300 files": [1, (work) => exec(work, INSTALL)],
  Commits: [
    2,
    async (work) => {
      await work.run("git.status");
      await exec(work, "git add .; git commit -qm Work --allow-empty");
      await work.run("git.log");
    },
  ],
  "Dev servers": [2, serve],
  "Processes on a terminal": [1, useTerminal],
  "Processes left running": [
    1,
    (work) =>
      startUntil(work, { command: "while date | tee watch.log; do echo seen; sleep 2; done" }, /seen/),
  ],
  "Downloads in the jail, whole and cut off": [4, download],
  "Refused hosts": [1, (work) => exec(work, "! curl -fsS http://refused.test/")],
  "Downloads by `http.get`": [2, ({ run, server }) => run("http.get", { url: `${server.url}/download` })],
  "Calls to a jailed MCP server": [3, ({ run }) => run("local.whoami")],
  "Calls to a remote MCP server": [3, ({ run }) => run("remote.lookup")],
};
