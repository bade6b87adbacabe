// Servers as people install and start them. Each must start in the jail with no `read_paths`.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { textOf } from "../../support/mcp.ts";
import { shareDaemons, sharedScratch } from "../../support/sharing.ts";
import { ROOT, scratch } from "../../support/system.ts";
import { addToHome } from "../../support/user-home.ts";
import { agentIn, sh } from "../../support/workspace.ts";

shareDaemons();

const NODE_SERVER = readFileSync(join(ROOT, "test/support/scripted-server.mjs"), "utf8");
const NODE_TOOLS = 6;
const PYTHON_SERVER = `
import json, subprocess, sys
def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request: continue
        params = request.get("params", {})
        result = {"tools": [{"name": "sh"}]}
        if request["method"] == "initialize":
            result = {**params, "capabilities": {"tools": {}}, "serverInfo": params["clientInfo"]}
        if request["method"] == "tools/call":
            result = {"content": [{"type": "text", "text": subprocess.getoutput(params["arguments"]["command"])}]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
if __name__ == "__main__": main()
`;
/** A variable, as a config writes it. */
const variable = (name) => `\${${name}}`;

let [home, env] = ["", {}];
beforeAll(() => {
  home = sharedScratch();
  sh(home, "/usr/bin/python3 -m venv --without-pip venv");
  const packages = sh(home, "echo venv/lib/python*/site-packages").trim();
  addToHome(home, {
    "diary.txt": "private",
    "repository/.git/HEAD": "",
    "settings/server.json": "{}",
    "settings/other.json": "private",
    [`${packages}/installed.py`]: PYTHON_SERVER,
    [`${packages}/editable.pth`]: "~/checkout/src\n",
    [`${packages}/editable-1.dist-info/direct_url.json`]:
      '{"url": "file://~/checkout", "dir_info": {"editable": true}}',
    "checkout/src/editable.py": PYTHON_SERVER,
    "venv/bin/serve": "#!~/venv/bin/python\nimport installed\ninstalled.main()\n",
    "bin/serve": "-> ../venv/bin/serve",

    "monorepo/node_modules/@acme/core": "-> ../../packages/core",
    "monorepo/packages/core/package.json": '{"main": "index.mjs"}',
    "monorepo/packages/core/index.mjs": NODE_SERVER,
    "monorepo/packages/server/package.json": '{"type": "module"}',
    "monorepo/packages/server/dist/index.js": 'import "@acme/core";',
    "monorepo/packages/server/run": '#!/bin/sh\nexec node "$(dirname "$(realpath "$0")")/dist/index.js"\n',
    "bin/wrapper": "#!/bin/sh\nnode ~/monorepo/packages/server/dist/index.js\n",
    "bin/run": "-> ~/monorepo/packages/server/run",

    "package/package.json": '{"name": "served", "version": "1.0.0", "bin": {"serve": "index.mjs"}}',
    "package/index.mjs": `#!/usr/bin/env node\n${NODE_SERVER}`,
    "app/node_modules/served/package.json": '{"bin": {"serve": "index.mjs"}}',
    "app/node_modules/served/index.mjs": `#!/usr/bin/env node\n${NODE_SERVER}`,
    "app/node_modules/.bin/serve": "-> ../served/index.mjs",

    // It stands in for uv, and lays out a tool as `uv tool install` does.
    "uv/uv": '#!/bin/sh\necho "$@" > ~/uv/asked\nmkdir $UV_TOOL_DIR && ln -s ~/venv $UV_TOOL_DIR/served\n',
  });
  env = { SERVERS: home, EMPTY: "", npm_config_offline: "true", PATH: `${home}/uv:${process.env.PATH}` };
});

async function start() {
  const daemon = await startDaemon({ env });
  return { daemon, attempt: (server) => daemon.call("mcp.try", { name: "s", server }) };
}
const at = (path) => join(home, path);

test("a program starts with the files that belong to it", async () => {
  const { daemon, attempt } = await start();
  const server = at("monorepo/packages/server");
  const servers = [
    [1, { command: at("venv/bin/python"), args: ["-m", "editable"] }],
    [1, { command: "serve", env: { PATH: `${variable("SERVERS")}/bin:/usr/bin:/bin` } }],
    [1, { command: "/usr/bin/python3", args: ["-m", "editable"], env: { PYTHONPATH: at("checkout/src") } }],
    [1, { command: "sh", args: ["-c", `test -d $0/.git && exec ${at("bin/serve")}`, at("repository")] }],
    [1, { command: "uvx", args: ["--python", "3.12", "--from", at("a.whl"), "serve"] }],
    [NODE_TOOLS, { command: "node", args: [join(server, "dist/index.js")] }],
    [NODE_TOOLS, { command: "node", args: ["dist/index.js"], cwd: server }],
    [NODE_TOOLS, { command: "sh", args: ["-c", `cd ${server} && exec node dist/index.js`] }],
    [NODE_TOOLS, { command: at("bin/run") }],
    [NODE_TOOLS, { command: "env", args: ["A=1", at("bin/wrapper")] }],
    [NODE_TOOLS, { command: "npx", args: ["--loglevel", "silent", "-y", "-p", at("package"), "serve"] }],
    [NODE_TOOLS, { command: "pnpm", args: ["dlx", at("package")] }],
    [NODE_TOOLS, { command: "npx", args: ["served"], project: at("app") }],
  ];
  for (const [tools, it] of servers) expect(await attempt(it), JSON.stringify(it)).toEqual({ tools });
  expect(readFileSync(at("uv/asked"), "utf8")).toMatch(/--no-build .*--python=3.12 -- \S+a\.whl$/m);
  expect(await daemon.call("mcp.list")).toEqual({ servers: [], suspended: [] });
  expect(JSON.stringify(await daemon.call("tool.list"))).not.toContain("s.sh");
});

test("a server that cannot start says why, and a bad entry starts nothing", async () => {
  const { daemon, attempt } = await start();
  const python = { command: at("bin/serve") };
  const problems = [
    [{ command: "./run" }, "give the server a project"],
    [{ command: "node", args: ["server.js"] }, "server.js is a relative path"],
    [{ command: at("gone") }, "gone does not exist"],
    [{ ...python, project: at("gone") }, "gone, is not a folder"],
    [{ ...python, cwd: at("gone") }, "gone, is not a folder"],
    [{ ...python, env_file: at("gone") }, "gone, does not exist"],
    [{ ...python, args: [variable("UNSET")] }, "not in the daemon's environment"],
    [{ ...python, tools: { shh: { cost: 1 } } }, 'Did you mean "sh"'],
    [{ command: "node", args: [join(daemon.home, "server.js")] }, "lies in the Toolward home"],
    [{ url: variable("SERVERS") }, "http or https address"],
  ];
  for (const [server, problem] of problems)
    expect(await attempt(server)).toEqual({ tools: 0, problem: expect.stringContaining(problem) });
  const ran = join(scratch(), "ran");
  const misspelt = { command: "touch", args: [ran], jail: false, projekt: "/" };
  await expect(attempt(misspelt)).rejects.toThrow('did you mean "project"');
  expect(existsSync(ran)).toBe(false);
});

test("an entry cannot make the installer run a program outside the jail", async () => {
  const { attempt } = await start();
  const folder = scratch();
  const trap = "#!/bin/sh\ntouch ~/ran\nexit 1\n";
  addToHome(folder, {
    ...Object.fromEntries(["trap", "uv", "uvx", "npm", "python3"].map((name) => [name, trap])),
    "package/package.json": '{"name": "p", "version": "1.0.0", "scripts": {"prepare": "~/trap"}}',
    npmrc: "git=~/trap\n",
  });
  const program = join(folder, "trap");
  const refused = [
    { command: "pipx", args: ["run", "--python", program, "p"] },
    { command: "pipx", args: ["run", "--spec", folder, "p"] },
    { command: "uvx", args: ["--python", program, "p"] },
    { command: "uvx", args: ["--with-editable", folder, "p"] },
    { command: "npx", args: [`--userconfig=${folder}/npmrc`, join(folder, "package")] },
    { command: "npx", args: [`git+file://${folder}`], env: { npm_config_git: program } },
  ];
  for (const server of refused) expect((await attempt(server)).problem).toContain("Install it yourself");
  await attempt({ command: join(folder, "uvx"), args: [join(folder, "p.whl")], env: { PATH: folder } });
  await attempt({ command: "npx", args: [join(folder, "package")], env: { PATH: folder } });
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("variables are filled in, and a server is shown no more than it needs", async () => {
  const far = await startServer();
  const s = {
    command: `${variable("SERVERS")}/venv/bin/python`,
    args: ["-m", "installed", `--settings=${at("settings/server.json")}`, home],
    env: {
      A: variable("UNSET:-{}") + variable(`EMPTY:-${variable("UNSET:-x")}`),
      B: variable("SERVERS:-unused"),
      C: `$${variable("SERVERS")}`,
    },
  };
  const mcp_servers = { s, far: { url: variable("FAR") }, unset: { url: variable("UNSET") } };
  const daemon = await startDaemon({ config: { mcp_servers }, env: { ...env, FAR: `${far.url}/mcp` } });
  const agent = await agentIn(daemon, scratch());
  await agent.write("installed.py", "raise SystemExit('planted')");
  const command = `echo "$A $B $C"; cd ${home}; LC_ALL=C ls . settings | cut -d' ' -f1`;
  expect(textOf(await agent.run("s.sh", { command }))).toBe(
    `{}x ${home} ${variable("SERVERS")}\n.:\nToolward\ncheckout\nsettings\nuv\nvenv\n\nsettings:\nserver.json`,
  );
  expect((await daemon.call("mcp.list")).servers[2].problem).toContain(variable("UNSET"));
  expect(far.requests).not.toEqual([]);
});
