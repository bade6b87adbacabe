// P5: a file that was open when the daemon started is no way out of a jail.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { closeSync, globSync, openSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { connect } from "../../../src/client/index.ts";
import { Home } from "../../../src/home.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { scriptedServer, textOf } from "../../support/mcp.ts";
import { isAlive, LAUNCHER, scratch } from "../../support/system.ts";

const AS_NODE_20 = `data:text/javascript,Object.defineProperty(process.versions, "node", { value: "20.0.0" })`;
const WRITTEN = [9, 17, 40, 2000];
/**
 * Lists the open descriptors, except the listing's own and /dev/urandom, which some builds of Node keep open.
 */
const LIST_OPEN = `find /proc/self/fd/ -type l ! -lname /dev/urandom ! -xtype d -printf '%f '`;

/** The processes that have this file open, at a descriptor above the first few, which Node closes on exec. */
function holdersOf(file) {
  const isTheFile = (link) => {
    try {
      return readlinkSync(link) === file;
    } catch {
      return false;
    }
  };
  const links = globSync("/proc/[0-9]*/fd/{17,40,41,2000}");
  return [...new Set(links.filter(isTheFile).map((link) => Number(link.split("/")[2])))];
}

test.each([
  ["start", false],
  ["serve", false],
  ["start", true],
  ["serve", true],
])("no child inherits a descriptor from `toolward %s` (relaunched: %s)", async (command, isRelaunched) => {
  const mcp_servers = { jailed: scriptedServer(), loose: scriptedServer({ jail: false }) };
  const home = new Home(scratch({ "config.yaml": stringify({ mcp_servers }) }));
  const file = join(scratch({ outside: "private\n" }), "outside");
  const redirections = `${WRITTEN.map((fd) => `${fd}>>"$0"`).join(" ")} 41<"$0"`;
  const argv = [process.execPath, ...(isRelaunched ? ["--import", AS_NODE_20] : []), LAUNCHER, command];
  const launcher = spawn("bash", ["-c", `exec "$@" --port 0 ${redirections}`, file, ...argv], {
    env: { ...process.env, TOOLWARD_HOME: home.path },
    stdio: "ignore",
  });
  onTestFinished(() => void launcher.kill("SIGKILL"));
  const { pid } = await until(() => home.daemon());
  onTestFinished(async () => {
    process.kill(pid, "SIGTERM");
    await until(() => !isAlive(pid));
  });
  expect(pid === launcher.pid).toBe(command === "serve" && !isRelaunched);

  const operator = await connect({ home: home.path, token: home.operatorToken() });
  const { token } = await operator.call("session.create", { profile: "full-auto", workspace: scratch() });
  const agent = await connect({ home: home.path, token });
  onTestFinished(() => [operator, agent].forEach((client) => void client.close()));
  const plan = await agent.call("plan.create", {});
  const run = async (tool, input) => (await agent.call("job.submit", { plan: plan.id, tool, input })).output;

  const attempts = `${WRITTEN.map((fd) => `echo x >&${fd}`).join("; ")}; cat <&41; ${LIST_OPEN}`;
  expect((await run("shell.exec", { command: attempts })).stdout).toBe("0 1 2 ");
  expect(readFileSync(file, "utf8")).toBe("private\n");
  for (const server of Object.keys(mcp_servers))
    expect(textOf(await run(`${server}.sh`, { command: LIST_OPEN }))).toBe("0 1 2 ");
  // The daemon has closed the file, so it cannot pass it on to its hosts, ripgrep or npm.
  await until(() => holdersOf(file).every((holder) => holder === launcher.pid && holder !== pid));
});

test("a file that Node itself is reading as the daemon starts stays open", async () => {
  // Node reads extra certificates on another thread. A pipe lets the test decide how long that takes.
  const certificates = join(scratch(), "certificates");
  execFileSync("mkfifo", [certificates]);
  const writer = openSync(certificates, "r+");
  const daemon = await startDaemon({ env: { NODE_EXTRA_CA_CERTS: certificates } });
  const open = execFileSync("ls", ["-l", `/proc/${daemon.pid}/fd`], { encoding: "utf8" });
  closeSync(writer);
  expect(open).toContain(certificates);
});

test("what Node goes on writing to a descriptor that was closed reaches no file of the daemon's", async () => {
  // V8 opens this flag's map of functions before any script runs, and adds to it for as long as it compiles.
  const notInChildren = "--import data:text/javascript,delete(process.env.NODE_OPTIONS)";
  const daemon = await startDaemon({ env: { NODE_OPTIONS: `--perf-basic-prof ${notInChildren}` } });
  const written = [`/tmp/perf-${daemon.pid}.map`, `isolate-*-${daemon.pid}-v8.log`];
  onTestFinished(() => globSync(written).forEach((file) => void rmSync(file)));
  expect(await daemon.call("audit.verify")).toMatchObject({ ok: true });
  expect(spawnSync("grep", ["-rlE", "(JS|Builtin|RegExp):[~^*+]", daemon.home]).stdout.toString()).toBe("");
});
