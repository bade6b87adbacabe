// Logins to a remote server, with an authorization server that rotates its refresh tokens.
import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectRefused, startDaemon, until } from "../../support/daemon.ts";
import { fetcher, outputOf, startServer } from "../../support/http.ts";
import { times } from "../../support/jobs.ts";
import { consentAt, logIn, logInByCli } from "../../support/login.ts";
import { mcpAgent, textOf } from "../../support/mcp.ts";
import { configure, startAuthority, startGuardedRemote } from "../../support/remote-server.ts";
import { scratch } from "../../support/system.ts";
import { startWithManualClock } from "../limits/manual-clock.ts";

const COMMAND = "toolward mcp login far";
const needsLogin = { state: "failed", cost: 0, error: { message: expect.stringContaining(COMMAND) } };
const stateOf = async (daemon) => (await daemon.call("mcp.list")).servers[0].state;

async function gate(daemon, settings = {}) {
  const authority = await startAuthority();
  const remote = await startGuardedRemote(authority);
  const far = { url: remote.url, defaults: { cost: 1 }, ...settings };
  await configure(daemon, { far });
  return { authority, remote, far };
}

/** The tokens that lie in a file of the home. */
function tokensIn({ home }, { issued }) {
  const files = globSync(join(home, "**")).filter((path) => statSync(path).isFile());
  return issued.filter((token) => files.some((path) => readFileSync(path).includes(token)));
}

test("a server that needs a login says so, gives its tools after one, and its tokens reach nobody else", async () => {
  const other = await startServer();
  const grants = { network: [other.host], secrets: ["*"] };
  const daemon = await startDaemon({ tools: { get: fetcher({ grants }) } });
  const { authority, remote, far } = await gate(daemon);
  const client = await mcpAgent(daemon, "2.x", "http", { workspace: scratch() });
  const agent = await daemon.agent();
  const farTools = async () =>
    (await client.client.listTools()).tools.filter(({ name }) => name.startsWith("far_"));

  expect((await daemon.cli(["mcp", "list"])).stdout).toMatch(RegExp(`needs_login.*${COMMAND}`, "s"));
  expect(await daemon.call("mcp.try", { name: "new", server: far })).toMatchObject({ needs_login: true });
  expect(await farTools()).toMatchObject([
    { name: "far_needs_login", description: expect.stringContaining(COMMAND) },
  ]);
  for (const name of ["far_needs_login", "far_send"])
    expect(textOf(await client.call(name))).toContain(COMMAND);
  await expectRefused(daemon, await agent.submit("far.send"), "unknown_tool");

  // Over SSH the browser cannot reach the command, so the user pastes its address.
  const login = await logInByCli(daemon, "far", async (address, terminal) => {
    const answer = await consentAt(address);
    const forged = answer.replace(/state=.*/, "state=other");
    expect((await fetch(forged)).status).toBe(404);
    await expect(daemon.call("mcp.finish_login", { name: "far", address: forged })).rejects.toThrow(COMMAND);
    expect(authority.issued).toEqual([]);
    terminal.write(`${forged}\n ${answer} \n`);
  });
  expect(login).toMatchObject({ code: 0, stderr: expect.stringContaining("Paste the whole address") });
  expect(login.stdout).toContain("Logged in to far, which has 1 tool.");
  await expect.poll(farTools).toMatchObject([{ name: "far_send" }]);

  const job = await agent.submit("far.send");
  expect(job.output.structuredContent.authorization).toBe("Bearer [secret:login]");
  expect(await daemon.call("secret.list")).toEqual({ secrets: [] });
  const stolen = await outputOf(agent)("get", other.url, { headers: { authorization: "{{secret:far}}" } });
  expect(stolen.code).toBe("unknown_secret");

  remote.server.requests.length = 0;
  const moved = { ...far, url: far.url.replace("/mcp", "/moved") };
  expect(await configure(daemon, { far: moved })).toMatchObject([{ state: "needs_login" }]);
  expect(await agent.submit("far.send")).toMatchObject(needsLogin);
  const arrived = remote.server.requests.filter(({ url }) => url === "/moved");
  expect(new Set(arrived.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
  await configure(daemon, { far });
  expect(await agent.submit("far.send")).toMatchObject({ state: "succeeded" });

  expect(tokensIn(daemon, authority)).toEqual(authority.issued);
  expect((await daemon.cli(["mcp", "logout", "far"])).stdout).toBe("Logged out of far.\n");
  expect(tokensIn(daemon, authority)).toEqual([]);
  expect(await stateOf(daemon)).toBe("needs_login");
  expect(await agent.submit("far.send")).toMatchObject(needsLogin);
  expect(JSON.stringify([daemon.output, login, await daemon.events()])).not.toMatch(
    /(access|refresh)-\w{8}-/,
  );
  await expect(daemon.call("mcp.login", { name: "fra", port: 9 })).rejects.toThrow('Did you mean "far"');
});

test("a login is renewed once for calls that come together, and the new tokens outlast a crash", async () => {
  const daemon = await startDaemon();
  const { authority, remote, far } = await gate(daemon);
  await logIn(daemon, "far");
  const agents = await times(3, () => daemon.agent());
  const send = () => agents[0].submit("far.send");
  await send();

  authority.valid.clear();
  const jobs = await Promise.all([...agents, ...agents].map((agent, n) => agent.submit("far.send", { n })));
  expect(jobs.map(({ state }) => state)).toEqual(Array(6).fill("succeeded"));
  expect([authority.renewals, remote.ran.length]).toEqual([1, 7]);
  expect(tokensIn(daemon, authority)).toEqual(authority.issued.slice(2));

  // The daemon dies at the moment at which it first uses a new token.
  authority.valid.clear();
  const guard = remote.intercept;
  const killed = Promise.withResolvers();
  remote.intercept = (...request) =>
    guard(...request) || killed.resolve(process.kill(daemon.pid, "SIGKILL")) || true;
  await agents[0].submit("far.send", {}, { wait_ms: 0 });
  await killed.promise;
  await daemon.exited;
  remote.intercept = guard;
  authority.valid.clear();
  // Renewals go where the login went, whatever the server names now.
  remote.authority = await startAuthority();
  await daemon.start();
  expect(await send()).toMatchObject({ state: "succeeded" });
  expect([authority.renewals, remote.authority.server.requests]).toEqual([3, []]);
  remote.authority = authority;

  authority.valid.clear();
  authority.beforeRenewal = (response, { refresh_token }) =>
    response.writeHead(503).end(JSON.stringify({ error: refresh_token }));
  const { error, ...job } = await send();
  expect(job).toMatchObject({ state: "failed", cost: 0 });
  expect(error.message).toMatch(
    /could not be renewed: the authorization server answered 503, with no token\./,
  );
  authority.beforeRenewal = undefined;
  expect(await send()).toMatchObject({ state: "succeeded" });

  authority.valid.clear();
  authority.forget();
  expect(await send()).toMatchObject(needsLogin);
  expect(await stateOf(daemon)).toBe("needs_login");

  // A renewal that ends after a logout does not bring the login back.
  await logIn(daemon, "far");
  authority.valid.clear();
  authority.beforeRenewal = async () => void (await daemon.call("mcp.logout", { name: "far" }));
  expect(await send()).toMatchObject(needsLogin);
  expect(tokensIn(daemon, authority)).toEqual([]);

  // A client's secret goes to no other authorization server than at its last login.
  await configure(daemon, {
    far: {
      ...far,
      oauth: {
        grant: "client_credentials",
        client_id: "a",
        client_secret: "b",
        auth_method: "client_secret_post",
      },
    },
  });
  await logIn(daemon, "far");
  authority.valid.clear();
  remote.authority = await startAuthority();
  expect(await send()).toMatchObject({ state: "succeeded" });
  await expect(logIn(daemon, "far")).rejects.toThrow("set oauth.issuer");
  expect(remote.authority.issued).toEqual([]);
});

test("a token is renewed before its end, and a renewal that is not answered has failed when its time is up", async () => {
  const { daemon, skip } = await startWithManualClock();
  const { authority, remote } = await gate(daemon, { idle_s: 1e6 });
  await logIn(daemon, "far");
  const agent = await daemon.agent();
  await agent.submit("far.send");
  await skip(authority.expires_in * 1000 - 30_000);
  authority.valid.clear();
  expect(await agent.submit("far.send")).toMatchObject({ state: "succeeded" });
  expect([authority.renewals, remote.sent]).toEqual([1, 2]);

  await skip(authority.expires_in * 1000);
  authority.beforeRenewal = () => true;
  const [late, cancelled] = await times(2, (n) => agent.submit("far.send", { n }, { wait_ms: 0 }));
  await until(() => authority.renewals === 2);
  await agent.call("job.cancel", { id: cancelled.id });
  expect(await agent.ended(cancelled)).toMatchObject({ state: "cancelled", cost: 0 });
  await skip(30_000);
  const timedOut = { state: "failed", cost: 0, error: { message: expect.stringContaining("timed out") } };
  await expect.poll(() => agent.call("job.get", { id: late.id })).toMatchObject(timedOut);
  expect(remote.sent).toBe(2);
});
