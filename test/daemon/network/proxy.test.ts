// What a jail's programs can reach. Names under .test lead to the loopback, where each test has its own servers.

import { createHash, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { until } from "../../support/daemon.ts";
import { localhostCertificate, startServer } from "../../support/http.ts";
import { agentWith, startOffline, startTcpServer } from "../../support/jail-network.ts";
import { startRegistry, TOKEN, userWith } from "../../support/packages.ts";
import { outputUntil, start } from "../../support/processes.ts";
import { shareDaemons } from "../../support/sharing.ts";

shareDaemons();

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "latin1");
  } catch {
    return "";
  }
}

const hostsIn = async (daemon, type) =>
  (await daemon.events({ type })).map(({ context }) => `${context.host}:${context.port}`);

test("an allowed host is reached by plain HTTP, by a tunnel and by Node's fetch, and recorded once", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, ["*.site.test", server.host]);
  const url = `http://www.site.test:${server.port}`;

  const posted = JSON.parse(
    await agent.shell(`curl -sS -H 'Host: other.test' -H 'Proxy-Authorization: x' -d hello '${url}/a?b=c'`),
  );
  expect(posted).toMatchObject({
    method: "POST",
    url: "/a?b=c",
    body: "hello",
    headers: { host: `www.site.test:${server.port}` },
  });
  expect(Object.keys(posted.headers).filter((name) => name.startsWith("proxy"))).toEqual([]);
  const chunked = await agent.shell(`echo piece | curl -sS -T - ${url}/put`);
  expect(JSON.parse(chunked)).toMatchObject({ method: "PUT", body: "piece\n" });
  expect(await agent.shell(`curl -sS -p ${url}/tunnel`)).toContain('"/tunnel"');
  expect(await agent.shell(`curl -sS ${url}/1 ${url}/2`)).toMatch(/"\/1".*"\/2"/);
  const fetched = await agent.node(`console.log((await (await fetch("${url}/node")).json()).url)`);
  expect(fetched).toEqual({ exit_code: 0, stdout: "/node\n", stderr: "" });

  expect(await hostsIn(daemon, "host.reached")).toEqual([`www.site.test:${server.port}`]);
  expect(await agent.waiting()).toEqual([]);
});

test("TLS runs from end to end, and a large download arrives whole", async () => {
  const { file: _, ...tls } = localhostCertificate();
  const body = randomBytes(24 * 2 ** 20);
  const routes = { "/big": (_, response) => response.end(body) };
  const [daemon, secure, plain] = await Promise.all([
    startOffline(),
    startServer(routes, tls),
    startServer(routes),
  ]);
  const agent = await agentWith(daemon, [`localhost:${secure.port}`, plain.host]);
  await agent.write("cert", `${tls.cert}`);
  const digest = createHash("sha1").update(body).digest("hex");
  for (const way of ["--noproxy ''", "--noproxy '' --limit-rate 30M", ""])
    for (const url of [`https://localhost:${secure.port}`, plain.url])
      expect(await agent.shell(`curl -sS --cacert cert ${way} ${url}/big | sha1sum`)).toContain(digest);
});

test("a plain answer passes back however it is framed, and a missing one is explained", async () => {
  const answers = {
    "/chunked": "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nch\r\n3\r\nunk\r\n0\r\n\r\n",
    "/hints": "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nfinal",
    "/old": "HTTP/1.0 200 OK\n\nuntil closed",
    "/cut": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut",
    "/none": "",
    "/long": `HTTP/1.1 200 OK\r\nX: ${"x".repeat(100_000)}`,
  };
  const server = await startTcpServer((socket) =>
    socket.once("data", (head) => socket.end(answers[`${head}`.split(" ")[1]])),
  );
  const agent = await agentWith(await startOffline(), [server.host]);
  const commands = Object.keys(answers).map(
    (path) => `echo $(curl -s --noproxy '' http://${server.host}${path}; echo " $?")`,
  );
  expect((await agent.shell(commands.join("; "))).trim().split("\n")).toEqual([
    "chunk 0",
    "final 0",
    "until closed 0",
    "cut 18",
    `Toolward: ${server.host} gave no answer (it closed the connection). 0`,
    `Toolward: ${server.host} gave no answer (its headers are too long). 0`,
  ]);
});

test("a registry of the user's may lie at any address, and gets credentials that the jail never sees", async () => {
  const registry = await startRegistry(undefined, "mirror.test");
  const daemon = await startOffline({ env: userWith({ ".npmrc": registry.npmrc }) });
  const agent = await agentWith(daemon, ["@npm"]);
  const shown = await agent.shell(
    `curl -sSfi -X GET -d smuggled -H 'X-Other: 1' ${registry.base}@acme%2fgreet`,
  );
  expect(shown).toContain('"@acme/greet"');
  expect(shown).not.toContain(TOKEN);
  const [{ headers, body }] = registry.requests;
  expect([headers["x-other"], `${body}`]).toEqual([undefined, ""]);
});

test("a request to switch protocols reaches the host, and both directions then flow", async () => {
  const server = await startTcpServer((socket) =>
    socket.once("data", (head) => {
      socket.write(`HTTP/1.1 101 Switching Protocols\r\n\r\n${head}`);
      socket.once("data", (more) => socket.end(`got ${more}`));
    }),
  );
  const agent = await agentWith(await startOffline(), [server.host]);
  const { stdout } = await agent.node(`
    const socket = net.connect(proxy);
    socket.write("GET http://${server.host}/live HTTP/1.1\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\nX-Key: 1\\r\\n\\r\\n");
    await once(socket, "readable");
    console.log(await answerTo("ping", socket));`);
  expect(stdout).toContain(
    `GET /live HTTP/1.1\r\nHost: ${server.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nX-Key: 1\r\n\r\ngot ping`,
  );
});

test("a host that is not allowed is refused with advice, and named to the program that tried it alone", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, ["site.test:1", server.host], { profile: "ci" });
  const process = await start(agent, "read _; curl -s https://late.test/; echo done; read _");

  const refused = await agent.exec(
    `for i in 1 2 3; do curl -s http://site.test:${server.port}/; done; curl -sS https://other.test/`,
  );
  expect(refused.blocked_hosts).toEqual([`site.test:${server.port}`, "other.test"]);
  expect(refused.stdout).toContain(
    `not one of this session's allowed hosts. Go on without it, or ask the user for \`--allow-host site.test:${server.port}\``,
  );
  expect(refused.stderr).toContain("403");
  expect(refused.hint).toContain(`--allow-host site.test:${server.port}`);
  await agent.run("shell.write", { process, text: "\n" });
  await outputUntil(agent, process, "done");
  expect((await agent.run("shell.read", { process })).blocked_hosts).toEqual(["late.test"]);
  expect((await agent.exec("true")).blocked_hosts).toBeUndefined();

  expect(server.connections).toBe(0);
  expect(await hostsIn(daemon, "host.refused")).toEqual([
    `site.test:${server.port}`,
    "other.test:443",
    "late.test:443",
  ]);
  expect(await agent.waiting()).toEqual([]);
});

test("an allowed name does not lead to an address that is not public", async () => {
  const [daemon, server] = await Promise.all([startOffline(), startServer()]);
  const agent = await agentWith(daemon, ["site.test", "missing.example"]);
  const { stdout, blocked_hosts } = await agent.exec(
    `curl -s http://site.test:${server.port}/; curl -sp http://site.test:${server.port}/`,
  );
  expect(stdout).toContain("site.test leads to 127.0.0.1, which is not a public address");
  expect(blocked_hosts).toEqual([server.host]);
  expect(server.connections).toBe(0);
  expect(await agent.shell("curl -s http://missing.example/")).toContain("no address was found");
});

test("a named loopback port is at the same address in the jail, and no other port or plan's jail is", async () => {
  const greeter = (socket) =>
    socket
      .on("end", () => socket.end("bye"))
      .resume()
      .write("hello ");
  const [daemon, named, other] = await Promise.all([startOffline(), startTcpServer(greeter), startServer()]);
  const [agent, stranger] = await Promise.all([
    agentWith(daemon, [`localhost:${named.port}`]),
    agentWith(daemon, []),
  ]);
  const { stdout } = await agent.node(
    `console.log((await net.connect(${named.port}, "127.0.0.1").end().toArray()).join(""))`,
  );
  expect(stdout).toBe("hello bye\n");
  const COULD_NOT_CONNECT = 7;
  expect((await agent.exec(`curl -s ${other.url}`)).exit_code).toBe(COULD_NOT_CONNECT);
  expect(await agent.shell(`curl -s --noproxy '' ${other.url}`)).toContain("not one of");
  expect((await stranger.exec(`curl -s http://${named.host}`)).exit_code).toBe(COULD_NOT_CONNECT);
  expect([named.sockets.length, other.connections]).toEqual([1, 0]);
});

test("the daemon's own port is never reached, though it is named", async () => {
  const daemon = await startOffline();
  const { port } = daemon;
  const hosts = [
    `localhost:${port}`,
    `127.0.0.1:${port}`,
    `0.0.0.0:${port}`,
    `[::ffff:127.0.0.1]:${port}`,
    `site.test:${port}`,
  ];
  const agent = await agentWith(daemon, hosts);
  for (const host of hosts)
    expect(await agent.shell(`curl -sg --noproxy '' 'http://${host}/'`)).toContain("is Toolward itself");
  expect((await agent.exec(`curl -s http://127.0.0.1:${port}/`)).exit_code).toBe(7);
  const unnamed = await agentWith(daemon, []);
  expect(await unnamed.shell(`curl -s --noproxy '' http://127.0.0.1:${port}/`)).toContain(
    "is Toolward itself",
  );
  expect(await unnamed.waiting()).toEqual([]);
});

test("a host that is taken off the list loses its open connections and its port", async () => {
  const [daemon, server] = await Promise.all([
    startOffline(),
    startTcpServer((socket) => socket.write("open\n")),
  ]);
  const agent = await agentWith(daemon, [server.host]);
  const process = await start(agent, `cat </dev/tcp/127.0.0.1/${server.port}; echo closed`);
  await outputUntil(agent, process, "open");
  await daemon.call("session.update", { id: agent.session.id, allowed_hosts: [] });
  await outputUntil(agent, process, "closed");
  expect((await agent.exec(`: </dev/tcp/127.0.0.1/${server.port}`)).stderr).toContain("refused");
});

test("no helper stays beside a jail, and the proxy is there again when an idle jail starts anew", async () => {
  const [daemon, server] = await Promise.all([
    startOffline({ config: { jail: { idle_s: 0.05 } } }),
    startServer(),
  ]);
  const agent = await agentWith(daemon, [server.host]);
  const children = () =>
    readFileSync(`/proc/${daemon.pid}/task/${daemon.pid}/children`, "latin1")
      .split(" ")
      .filter(Boolean)
      .map(commandOf)
      .join();
  const process = await start(agent, `curl -s --noproxy '' ${server.url}/hang`);
  await until(
    () => server.open === 1 && children().includes("bwrap") && !children().includes("socket-maker"),
  );
  await agent.run("shell.stop", { process });
  await until(() => server.open === 0 && !children().includes("bwrap"));
  expect(await agent.shell(`curl -sS --noproxy '' ${server.url}/again`)).toContain('"/again"');
});

test("what is not a proxy's request gets an answer that says so", async () => {
  const agent = await agentWith(await startOffline(), ["site.test"]);
  const requests = [
    "\x16\x03\x01",
    "GET / HTTP/1.1",
    "GET ftp://site.test/ HTTP/1.1",
    "CONNECT site.test HTTP/1.1",
    "CONNECT *.site.test:1 HTTP/1.1",
    "GET http://a,b/ HTTP/1.1",
  ];
  const { stdout, blocked_hosts } = await agent.node(
    `for (const line of ${JSON.stringify(requests)}) console.log((await answerTo(line + "\\r\\n\\r\\n")).slice(0, 22));`,
  );
  expect(stdout).toBe("HTTP/1.1 400 Toolward:\n".repeat(requests.length));
  expect(blocked_hosts).toBeUndefined();
});

test("the user's own proxy carries what NO_PROXY leaves to it, with a password that the jail never sees", async () => {
  const heads = [];
  const upstream = await startTcpServer((socket) =>
    socket.on("data", (data) => {
      heads.push(`${data}`);
      if (`${data}`.startsWith("CONNECT denied")) socket.end("HTTP/1.1 403 No\r\n\r\n");
      else if (`${data}`.startsWith("CONNECT")) socket.write("HTTP/1.1 200 OK\r\n\r\n");
      else socket.end("HTTP/1.1 200 OK\r\n\r\nupstream");
    }),
  );
  const direct = await startServer();
  const proxy = `http://ada:p%40ss@${upstream.host}`;
  const daemon = await startOffline({
    env: { HTTP_PROXY: proxy, https_proxy: proxy, NO_PROXY: "10.0.0.0/8, .near.test" },
  });
  const agent = await agentWith(daemon, [
    "far.example",
    "denied.example",
    "a.near.test",
    "inner.test",
    direct.host,
  ]);

  expect(await agent.shell("curl -sS http://far.example/page; curl -sSp http://far.example:8443/")).toBe(
    "upstreamupstream",
  );
  const login = `proxy-authorization: Basic ${btoa("ada:p@ss")}`;
  expect(heads.map((head) => [head.split("\r\n")[0], head.includes(login)])).toEqual([
    ["GET http://far.example/page HTTP/1.1", true],
    ["CONNECT far.example:8443 HTTP/1.1", true],
    ["GET / HTTP/1.1", false],
  ]);
  expect((await agent.exec("curl -v https://denied.example/")).stderr).toContain(
    "the user's own proxy answered 403",
  );
  expect(await agent.shell(`curl -sS http://a.near.test:${direct.port}/near`)).toContain('"/near"');
  expect(await agent.shell("curl -s http://inner.test/ http://other.example/")).toMatch(
    /not a public address.*not one of/s,
  );
  expect(upstream.sockets.length).toBe(3);
  expect(await agent.shell("env")).not.toContain("ada");
});
