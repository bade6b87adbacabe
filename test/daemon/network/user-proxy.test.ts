// The daemon's own requests behind the user's proxy, and the addresses that a remote server may name for a login.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { fetcher, localhostCertificate, outputOf, startServer } from "../../support/http.ts";
import { startOffline } from "../../support/jail-network.ts";
import { configure, startAuthority, startGuardedRemote, startRemote } from "../../support/remote-server.ts";
import { tool } from "../../support/tools.ts";

const PASSWORD = `Basic ${btoa("ann:sesame")}`;

/** For it, every name is the loopback. Like most, it makes no tunnel for plain HTTP. `seen` has each request's method and host. */
async function startProxy(tunnelPorts) {
  const seen = [];
  const proxy = createServer(({ method, url, headers, socket }, response) => {
    const { hostname, port, pathname: path } = new URL(url);
    if (headers["proxy-authorization"] !== PASSWORD) return response.writeHead(407).end();
    seen.push(`${method} ${hostname}`);
    const onward = request({ host: "127.0.0.1", port, method, path, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    pipeline(response.req, onward, (error) => error && socket.destroy());
  }).on("connect", ({ url, headers }, socket) => {
    const [host, port] = url.split(":");
    if (headers["proxy-authorization"] !== PASSWORD || !tunnelPorts.includes(Number(port)))
      return socket.end("HTTP/1.1 403 No\r\n\r\n");
    seen.push(`CONNECT ${host}`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return {
    url: `http://ann:sesame@127.0.0.1:${proxy.address().port}`,
    taken: () => [...new Set(seen.splice(0))],
  };
}

const named = (name, { url }) => url.replace("127.0.0.1", name);

test("ctx.fetch, the webhook, remote servers and logins use the user's proxy, within their rules for addresses", async () => {
  // The daemon finds names under .test at the loopback. Those under .example only the proxy knows.
  const tls = localhostCertificate("site.example", "far.example", "login.example", "inner.test");
  const [plain, secure, open, authority] = await Promise.all([
    startServer(),
    startServer({}, tls),
    startRemote(),
    startAuthority(tls),
  ]);
  const guarded = await startGuardedRemote(authority, tls);
  const proxy = await startProxy([secure.port, guarded.server.port, authority.server.port]);
  const network = ["site.example", "inner.test", "direct.test", `127.0.0.1:${open.server.port}`];
  const daemon = await startOffline({
    tools: { get: fetcher({ grants: { network } }), asks: tool({ requires_approval: true }) },
    env: {
      HTTP_PROXY: proxy.url,
      HTTPS_PROXY: proxy.url,
      NO_PROXY: "direct.test",
      NODE_EXTRA_CA_CERTS: tls.file,
    },
    config: { webhook: { url: `${named("hook.example", plain)}/hook` } },
  });
  const agent = await daemon.agent();
  const get = (url) => outputOf(agent)("get", url);

  await agent.submit("asks");
  await until(() => plain.requests.some(({ url }) => url === "/hook"));
  expect(proxy.taken()).toEqual(["POST hook.example"]);

  for (const server of [plain, secure])
    expect(await get(named("site.example", server))).toMatchObject({ status: 200 });
  expect(secure.requests[0].headers).not.toHaveProperty("proxy-authorization");
  expect(proxy.taken()).toEqual(["GET site.example", "CONNECT site.example"]);
  for (const name of ["inner.test", "other.example"])
    expect(await get(named(name, plain))).toMatchObject({ code: "not_granted" });
  expect(await get(named("direct.test", open))).toMatchObject({ status: 405 });
  expect(proxy.taken()).toEqual([]);

  expect(await configure(daemon, { far: { url: named("far.example", open) } })).toMatchObject([{ tools: 1 }]);
  expect(await agent.submit("far.send")).toMatchObject({ state: "succeeded" });
  expect(proxy.taken()).toContain("POST far.example");

  const far = { url: named("far.example", guarded) };
  const begin = () => daemon.call("mcp.login", { name: "guarded", port: 9 });
  await configure(daemon, { guarded: far });
  const own = authority.url;
  const refusals = [
    [own, "not a public address"],
    [named("inner.test", authority), "not a public address"],
    [named("login.example", plain), "needs https"],
  ];
  for (const [url, words] of refusals) {
    authority.url = url;
    await expect(begin()).rejects.toThrow(words);
  }
  expect(authority.server.connections).toBe(0);
  expect(proxy.taken().filter((it) => !it.endsWith("far.example"))).toEqual([]);

  authority.url = named("login.example", { url: own });
  expect((await begin()).browser.address).toContain("https://login.example");
  expect(proxy.taken()).toContain("CONNECT login.example");
  authority.metadata = { authorization_endpoint: "file:///tmp/program" };
  await expect(begin()).rejects.toThrow("needs https");

  authority.metadata = {};
  authority.url = named("inner.test", { url: own });
  const oauth = {
    issuer: authority.url,
    grant: "client_credentials",
    client_id: "a",
    client_secret: "b",
    auth_method: "client_secret_post",
  };
  await configure(daemon, { guarded: { ...far, oauth } });
  expect(await begin()).toMatchObject({ server: { tools: 1 } });
  await configure(daemon, { guarded: { url: named("far.example", open), oauth } });
  await expect(begin()).rejects.toThrow("needs https");
  expect(authority.issued).toHaveLength(2);
});
