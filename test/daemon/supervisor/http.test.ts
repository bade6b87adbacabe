import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { startDaemon, until } from "../../support/daemon.ts";
import { runCli, scratch } from "../../support/system.ts";
import { tool } from "../../support/tools.ts";

const ask = (daemon, path, { token = "", method = "GET", ...headers } = {}) =>
  fetch(`http://127.0.0.1:${daemon.port}${path}`, {
    method,
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
  });

async function opens(daemon, token) {
  const socket = new WebSocket(daemon.url, ["toolward-page", token]);
  onTestFinished(() => socket.terminate());
  return once(socket, "open").then(
    () => true,
    () => false,
  );
}

test("the page forbids framing and all outside content; health is open, and metrics are the operator's", async () => {
  const daemon = await startDaemon({ tools: { echo: tool({ cost: 0.5 }) }, config: { max_daily_cost: 9 } });
  const agent = await daemon.agent();
  await agent.submit("echo");
  await agent.submit("missing");

  const policy = (await ask(daemon, "/")).headers.get("content-security-policy");
  expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|http/);
  expect(await (await ask(daemon, "/healthz")).text()).toBe("ok\n");
  const token = daemon.operatorToken;
  const statuses = await Promise.all([
    ask(daemon, "/metrics"),
    ask(daemon, "/metrics", { token: agent.session.token }),
    ask(daemon, "/metrics", { token, origin: "http://localhost:1" }),
    ask(daemon, "/metrics", { token, method: "POST" }),
    ask(daemon, "/cli.js"),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([401, 403, 403, 405, 404]);

  const lines = (await (await ask(daemon, "/metrics", { token })).text()).trimEnd().split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      "# TYPE toolward_jobs_ended_total counter",
      'toolward_jobs_ended_total{state="succeeded"} 1',
      'toolward_jobs_ended_total{state="denied"} 1',
      "toolward_spent_usd_total 0.5",
      "toolward_daily_cap_usd 9",
    ]),
  );
  for (const line of lines)
    expect(line).toMatch(/^# (HELP|TYPE) toolward_|^toolward_\w+({\w+="[^"]*"})? [\d.]+$/);
});

test("a link logs in once, an agent can get none, and a new operator token ends the login", async () => {
  const daemon = await startDaemon();
  const agent = await daemon.agent();
  await expect(agent.call("ui.link")).rejects.toThrow(/Only the operator/);

  const folder = scratch({ browser: '#!/bin/sh\necho "$1" > "$0.new"; mv "$0.new" "$0.opened"' });
  chmodSync(join(folder, "browser"), 0o755);
  const { stdout } = await daemon.cli(["ui"], { env: { BROWSER: join(folder, "browser") } });
  await until(() => existsSync(join(folder, "browser.opened")));
  expect(readFileSync(join(folder, "browser.opened"), "utf8")).toBe(stdout);
  const code = stdout.trim().replace(`http://127.0.0.1:${daemon.port}/#login=`, "");

  const redeem = (token) => ask(daemon, "/login", { method: "POST", token });
  for (const wrong of [code, agent.session.token]) expect(await opens(daemon, wrong)).toBe(false);
  expect((await redeem(agent.session.token)).status).toBe(401);
  const answers = await Promise.all([redeem(code), redeem(code)]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401]);
  const token = await answers.find(({ ok }) => ok).text();
  expect((await redeem(token)).status).toBe(401);
  expect(await opens(daemon, token)).toBe(true);
  expect(JSON.stringify(await daemon.events()) + daemon.output).not.toMatch(/tw_[\w-]{40}/);

  await daemon.stop();
  writeFileSync(join(daemon.home, "operator.token"), "");
  await daemon.start();
  expect(await opens(daemon, token)).toBe(false);
});

test("serve --link, which npm start runs, prints a link that works", async () => {
  const env = { ...process.env, TOOLWARD_HOME: join(scratch(), "home") };
  const serving = runCli(["serve", "--port", "0", "--link"], { env });
  onTestFinished(() => serving.child.kill() && serving);
  let output = "";
  serving.child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const [, port, token] = await until(() => /:(\d+)\/#login=(\S+) /.exec(output));
  expect((await ask({ port }, "/login", { method: "POST", token })).status).toBe(200);
});
