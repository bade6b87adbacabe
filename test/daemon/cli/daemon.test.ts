// The commands that start and stop a daemon, or outlast one.
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import WebSocket, { WebSocketServer } from "ws";
import { Home } from "../../../src/home.ts";
import { startDaemon, until } from "../../support/daemon.ts";
import { isAlive, runCli, scratch, writeFiles } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

function emptyHome() {
  const home = new Home(scratch());
  onTestFinished(() => void (home.daemon() && process.kill(home.daemon().pid, "SIGKILL")));
  const options = {
    env: { ...process.env, TOOLWARD_HOME: home.path },
    timeout: 30_000,
    killSignal: "SIGKILL",
  };
  return { home, cli: (args) => runCli(args.split(" "), options) };
}

test("start and stop run a daemon in the background, and without one every command says so", async () => {
  const { home, cli } = emptyHome();
  const stderr = `The daemon is not running (home: ${home.path}). Start it with: toolward start\n`;
  for (const args of ["status --json", "run fs.list", "events --follow", "approve --all"])
    expect(await cli(args), args).toMatchObject({ code: 3, stdout: "", stderr });

  const started = await cli("start --port 0");
  const { pid, url } = home.daemon();
  expect(started).toMatchObject({ code: 0, stdout: expect.stringContaining(url) });
  expect((await cli("status --json")).json.pid).toBe(pid);
  expect(await cli("start")).toMatchObject({ code: 0, stdout: expect.stringContaining("already running") });
  expect(await cli("start --port 0")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`pid ${pid}`),
  });
  expect(await cli("stop")).toMatchObject({ code: 0, stdout: "Stopped.\n" });
  await until(() => !isAlive(pid));
  expect(await cli("stop")).toMatchObject({ code: 0, stdout: "The daemon is not running.\n" });
});

test("a daemon that cannot start says why and ends", async () => {
  const { cli } = emptyHome();
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  for (const [args, code, says] of [
    [`serve --port ${taken.address().port}`, 1, "is in use"],
    [`start --port ${taken.address().port}`, 1, "is in use"],
    ["start --port 0 --tools no-such-folder", 1, "no-such-folder does not exist"],
    ["serve --port 65536", 2, "from 0 to 65535"],
  ])
    expect(await cli(args), args).toMatchObject({ code, stderr: expect.stringContaining(says) });
});

test("events --follow shows every event once, across a restart", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  const agent = await daemon.agent();
  const { child } = daemon.cli(["events", "--follow", "--json"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  let printed = "";
  child.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await until(() => printed.includes(agent.plan.id));
  await agent.submit("echo");
  await daemon.crashAndRestart();
  await agent.submit("echo");
  const events = await daemon.events();
  await until(() => printed.includes(events.at(-1).hash));
  const lines = printed.split("\n").slice(0, events.length);
  expect(lines.map((line) => JSON.parse(line))).toEqual(events);
});

test("audit verify and export work with the daemon down, and a changed log fails", async () => {
  const daemon = await startDaemon({ tools: { echo: tool() } });
  await (await daemon.agent()).submit("echo");
  const events = await daemon.events();
  await daemon.stop();
  const audit = (...args) => daemon.cli(["audit", ...args]);
  const lines = (await audit("export", "--after", "1")).stdout.split("\n").slice(0, events.length - 1);
  expect(lines.map((line) => JSON.parse(line))).toEqual(events.slice(1));
  expect(await audit("verify", "--json", "--head", events[2].hash)).toMatchObject({
    code: 0,
    json: { ok: true },
  });
  expect(await audit("verify", "--head", events[2].hash.slice(1))).toMatchObject({ code: 2, stdout: "" });

  const db = new Database(join(daemon.home, "toolward.db"));
  db.exec("UPDATE events SET type = 'forged' WHERE seq = 2").close();
  expect(await audit("verify")).toMatchObject({ code: 1, stdout: expect.stringContaining("BROKEN") });
});

test("status and start work with a daemon of version 0.1.0, which sends fewer fields, and start or a failure names it", async () => {
  const daemon = await startDaemon();
  const older = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => older.close());
  older.on("connection", (client, { headers: { authorization } }) => {
    const socket = new WebSocket(daemon.url, { headers: { authorization } });
    const opened = once(socket, "open");
    client.on("message", (data) => opened.then(() => socket.send(`${data}`)));
    client.on("close", () => socket.close());
    socket.on("message", (data) =>
      client.send(`${data}`.replace('"unrestored":[],', "").replace(/"version":".*?"/, '"version":"0.1.0"')),
    );
  });
  await once(older, "listening");
  const address = { pid: daemon.pid, url: daemon.url.replace(daemon.port, older.address().port) };
  writeFiles(daemon.home, { "daemon.json": JSON.stringify(address) });
  expect((await daemon.cli(["status", "--json"])).json).not.toHaveProperty("unrestored");
  expect(await daemon.cli(["status"])).toMatchObject({ code: 0, stderr: "" });
  const stderr = expect.stringMatching(/daemon is version 0\.1\.0.*toolward stop/);
  expect(await daemon.cli(["start"])).toMatchObject({ code: 0, stderr });
  expect(await daemon.cli(["job", "list", "--state", "newer"])).toMatchObject({ code: 2, stderr });
});

test("status suggests a start if the daemon is gone and another process has its pid", async () => {
  const daemon = await startDaemon();
  await daemon.stop("SIGKILL");
  writeFiles(daemon.home, { "daemon.json": JSON.stringify({ pid: process.pid, url: daemon.url }) });
  expect(await daemon.cli(["status"])).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/cannot be reached.*toolward start/),
  });
});
