// The real npm in a jail, and a registry that wants the user's token.
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDaemon } from "../../support/daemon.ts";
import { startServer } from "../../support/http.ts";
import { officeCertificate, startRegistry, TOKEN, userWith } from "../../support/packages.ts";
import { ROOT, scratch } from "../../support/system.ts";
import { agentIn } from "../../support/workspace.ts";

const PROJECT = { "package.json": '{"name":"app","version":"1.0.0"}' };
const INSTALL = `npm install --no-audit --loglevel error @acme/greet >/dev/null && node -p 'require("@acme/greet")'`;

async function startWithRegistry(scheme, host) {
  const tls = scheme === "https" ? officeCertificate(host) : undefined;
  const registry = await startRegistry(tls, host);
  const env = userWith(
    { ".npmrc": registry.npmrc },
    {
      NODE_EXTRA_CA_CERTS: tls?.file,
      NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, "test/support/names.cjs"))}`,
    },
  );
  const daemon = await startDaemon({ env });
  const planIn = (workspace, allowed_hosts = ["@npm"]) => agentIn(daemon, workspace, { allowed_hosts });
  return { daemon, registry, env, planIn };
}

test.each([
  ["https", "registry.test"],
  ["http", "registry.test"],
  ["https", "localhost"],
  ["http", "localhost"],
])("npm installs from a private registry at %s://%s, and the jail has no token", async (scheme, host) => {
  const { daemon, env, planIn } = await startWithRegistry(scheme, host);
  const agent = await planIn(scratch(PROJECT));
  expect(await agent.shell(INSTALL)).toBe("hello\n");
  const places = `. /tmp /etc /var /proc/self/environ ${env.HOME}`;
  const search = (word) => agent.shell(`grep -rls ${word} ${places}; true`);
  expect(await search(`${host}:`)).toContain("/tmp/home/.npmrc");
  // The search is written so that the token itself is in no command.
  expect(await search(`'${TOKEN.replace("-", ".")}'`)).toBe("");
  expect(JSON.stringify(await daemon.events()) + daemon.output).not.toContain(TOKEN);
});

test("the token is not added for publishing, or for the user's account", async () => {
  const { registry, planIn } = await startWithRegistry("https", "registry.test");
  const agent = await planIn(scratch(PROJECT));
  // Without some token, npm would not even ask.
  const own = `--${registry.base.replace("https:", "")}:_authToken=own`;
  await agent.run("shell.exec", { command: `npm whoami ${own}; npm publish ${own}` });
  const sent = registry.requests.map(
    ({ method, url, headers }) => `${method} ${url} ${headers.authorization}`,
  );
  expect(sent).toContain("GET /npm/-/whoami Bearer own");
  expect(sent.filter((line) => line.startsWith("PUT"))).toEqual(["PUT /npm/app Bearer own"]);
});

test("a project's next plan installs from the cache, and another project's cannot", async () => {
  const { registry, planIn } = await startWithRegistry("https", "registry.test");
  const workspace = scratch(PROJECT);
  await (await planIn(workspace)).shell(INSTALL);
  const asked = registry.requests.length;
  const offline = `export npm_config_offline=true; ${INSTALL}`;
  expect(await (await planIn(workspace, [])).shell(offline)).toBe("hello\n");
  const other = await (await planIn(scratch(PROJECT), [])).run("shell.exec", { command: offline });
  expect(other.stderr).toContain("ENOTCACHED");
  expect(registry.requests).toHaveLength(asked);
});

test("neither the project's .npmrc nor the jail's own adds a host to @npm", async () => {
  const { planIn } = await startWithRegistry("http", "registry.test");
  const other = await startServer();
  const line = `@acme:registry=http://other.test:${other.port}/`;
  const agent = await planIn(scratch({ ...PROJECT, ".npmrc": line }));
  const result = await agent.run("shell.exec", { command: `echo ${line} >> ~/.npmrc; ${INSTALL}` });
  expect(result).toMatchObject({ exit_code: 1, blocked_hosts: [`other.test:${other.port}`] });
  expect(other.connections).toBe(0);
});

test("without @npm, the user's registry is refused", async () => {
  const { registry, planIn } = await startWithRegistry("https", "registry.test");
  const result = await (await planIn(scratch(PROJECT), [])).run("shell.exec", { command: INSTALL });
  expect(result).toMatchObject({ exit_code: 1, blocked_hosts: [`registry.test:${registry.port}`] });
  expect(registry.connections).toBe(0);
});

test("a refused registry is asked for as @npm, and one approval lets the install through", async () => {
  const { daemon, planIn } = await startWithRegistry("https", "registry.test");
  const agent = await planIn(scratch(PROJECT), []);
  expect((await agent.run("shell.exec", { command: INSTALL })).exit_code).not.toBe(0);
  const { approvals } = await daemon.call("approval.list");
  expect(approvals).toMatchObject([{ tool: "host:@npm" }]);
  await daemon.call("approval.decide", { id: approvals[0].id, decision: "approve" });
  expect(await agent.shell(INSTALL)).toBe("hello\n");
});

test("a token with a line break is not sent", async () => {
  const registry = await startRegistry(undefined, "localhost");
  const npmrc = registry.npmrc.replace(TOKEN, JSON.stringify(`${TOKEN}\r\nX-Added: 1`));
  const daemon = await startDaemon({ env: userWith({ ".npmrc": npmrc }) });
  const agent = await agentIn(daemon, scratch(), { allowed_hosts: ["@npm"] });
  const echo = await agent.shell(`curl -s --noproxy '' ${registry.base}a`);
  expect(echo).toContain('"url":"/npm/a"');
  expect(echo).not.toMatch(/authorization|x-added/i);
});
