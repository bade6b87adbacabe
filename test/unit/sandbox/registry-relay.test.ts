// A tunnel to a registry for which the user has credentials.
import { once } from "node:events";
import { Agent, request } from "node:http";
import { connect, createServer } from "node:net";
import { duplexPair } from "node:stream";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { localhostCertificate, startServer } from "../../support/http.ts";
import { modulesOf, TOKEN, userWith } from "../../support/packages.ts";

const ROUTES = {
  "/npm/cookie": (_, response) => response.setHeader("set-cookie", "session=1").end(),
  "/npm/closing": (_, response) => response.setHeader("connection", "close").end("bye"),
  "/npm/hang": () => {},
};

async function openTunnel({ isTrusted = true } = {}) {
  const certificate = localhostCertificate();
  const registry = await startServer(ROUTES, certificate);
  const npmrc = `//localhost:${registry.port}/npm/:_authToken=${TOKEN}\ncafile=${isTrusted ? certificate.file : ""}`;
  const modules = await modulesOf(userWith({ ".npmrc": npmrc }, { NODE_TLS_REJECT_UNAUTHORIZED: "0" }));
  const ca = await modules.authorityForJails();
  const target = { host: "localhost", port: registry.port };
  const proxy = createServer((client) =>
    modules.serveWithCredentials(client, target, async () => connect(registry.port, "127.0.0.1")),
  );
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const plain = connect(proxy.address().port, "127.0.0.1");
  onTestFinished(() => {
    proxy.close();
    plain.destroy();
  });
  await once(plain, "data");
  const socket = connectTls({ socket: plain, servername: "localhost", ca, rejectUnauthorized: true });
  await once(socket, "secureConnect");
  const agent = Object.assign(new Agent({ keepAlive: true }), { createConnection: () => socket });
  async function send(path, { body = undefined, ...options } = {}) {
    const [response] = await once(request({ agent, path, ...options }).end(body), "response");
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  return { registry, socket, send };
}

test("a download gets the token, and nothing of the client's that could change its meaning", async () => {
  const { registry, send } = await openTunnel();
  const headers = {
    accept: "application/json",
    authorization: "Bearer other",
    host: "elsewhere.example",
    "x-http-method-override": "PUT",
    "content-length": 4,
  };
  await send("https://elsewhere.example/npm/a", { headers, body: "body" });
  expect(registry.requests).toMatchObject([{ method: "GET", url: "/npm/a", body: Buffer.alloc(0) }]);
  expect(registry.requests[0].headers).toEqual({
    accept: "application/json",
    authorization: `Bearer ${TOKEN}`,
    connection: "keep-alive",
    host: `localhost:${registry.port}`,
  });
  expect((await send("/npm/cookie")).headers["set-cookie"]).toBeUndefined();
});

test("other requests pass as they are, also after the registry has closed its connection", async () => {
  const { registry, send } = await openTunnel();
  expect((await send("/npm/closing")).body).toBe("bye");
  const { body } = await send("/npm/a", { method: "PUT", body: "new" });
  expect(JSON.parse(body)).toMatchObject({ method: "PUT", body: "new" });
  expect(body).not.toContain(TOKEN);
  expect(registry.connections).toBe(2);
});

test("a registry whose certificate the user does not trust gets no request", async () => {
  const { registry, send } = await openTunnel({ isTrusted: false });
  expect(await send("/npm/a")).toMatchObject({ status: 502, body: expect.stringContaining("self-signed") });
  expect(registry.requests).toEqual([]);
});

test("a connection to the registry that opens after its client has gone is closed", async () => {
  const modules = await modulesOf(userWith({ ".npmrc": "registry=http://ann:secret@mirror.example/" }));
  const [near, client] = duplexPair();
  const registry = await startServer();
  const [asked, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  modules.serveWithCredentials(client, { host: "mirror.example", port: 80 }, () => {
    asked.resolve(undefined);
    return opened.promise;
  });
  near.write("GET /a HTTP/1.1\r\nhost: mirror.example\r\n\r\n");
  await asked.promise;
  await once(client.destroy(), "close");
  const far = connect(registry.port, "127.0.0.1");
  onTestFinished(() => void far.destroy());
  await once(far, "connect");
  opened.resolve(far);
  await expect.poll(() => far.destroyed).toBe(true);
});

test("a client that asks too far ahead of the answers is cut off", async () => {
  const { registry, socket } = await openTunnel();
  const ask = "GET /npm/hang HTTP/1.1\r\nhost: localhost\r\n\r\n";
  socket.resume().write(ask.repeat(LIMITS.registry_requests_ahead));
  await expect.poll(() => registry.requests.length).toBe(1);
  expect(socket.destroyed).toBe(false);
  socket.on("error", () => {}).write(ask);
  await expect.poll(() => [socket.destroyed, registry.open]).toEqual([true, 0]);
});
