// P5: what ctx.fetch may reach, and its bounds.
import zlib from "node:zlib";
import { expect, test } from "vitest";
import { LIMITS } from "../../../runtime/base/limits.ts";
import { startDaemon } from "../../support/daemon.ts";
import { fetcher, localhostCertificate, outputOf, startServer } from "../../support/http.ts";

async function setUp(network, { tools = {}, ...options } = {}) {
  const byEffect = ["read", "write", "external"].map((effect) => [
    effect,
    fetcher({ effect, grants: { network } }),
  ]);
  const daemon = await startDaemon({ tools: { ...Object.fromEntries(byEffect), ...tools }, ...options });
  const agent = await daemon.agent({ profile: "full-auto" });
  return { daemon, agent, call: outputOf(agent) };
}

test("a host, a redirect or a method that is not granted is refused, recorded and never sent", async () => {
  const [granted, other] = [await startServer(), await startServer()];
  const bad = fetcher({ grants: { network: ["http://127.0.0.1/", "$other"], secrets: ["a b"] } });
  const { daemon, call } = await setUp([granted.host], { tools: { ungranted: fetcher(), bad } });
  const refused = [
    ["grants.network", "ungranted", granted.url],
    ["grants.network", "read", other.url],
    ["grants.network", "read", `http://0x7f.1:${other.port}`],
    ["grants.network", "read", `http://localhost:${granted.port}`],
    ["effect", "read", granted.url, { method: "POST" }],
    ["effect", "write", granted.url, { method: "delete" }],
    ["effect", "read", granted.url, { headers: { "X-HTTP-Method-Override": "DELETE" } }],
  ];
  for (const [, ...args] of refused) expect(await call(...args)).toMatchObject({ code: "not_granted" });
  expect(granted.connections).toBe(0);
  expect(await call("read", granted.redirect(granted.redirect(other.url)))).toMatchObject({
    code: "not_granted",
    message: expect.stringContaining(`the redirect to ${other.host} is not granted`),
  });
  expect(other.connections).toBe(0);
  const recorded = (await daemon.events({ type: "ctx.denied" })).map(({ guard_name }) => guard_name);
  expect(recorded).toEqual([...refused.map(([rule]) => rule), "grants.network"]);

  expect(await call("read", granted.url, { method: "HEAD" })).toMatchObject({ status: 200 });
  expect(await call("external", granted.url, { method: "DELETE" })).toMatchObject({ status: 200 });
  const [{ message }] = (await daemon.call("tool.list")).broken;
  expect(message).toMatch(/network.0: expected a host.*network.1: .*secrets.0: /s);
});

test("redirects follow the web's rules", async () => {
  const first = await startServer({
    "/loop": (_, response) => response.writeHead(302, { location: "/loop" }).end(),
    "/raw": (_, response) => response.socket.end("HTTP/1.1 302 Found\r\nLocation: /é\r\n\r\n"),
  });
  const second = await startServer();
  const { call } = await setUp([first.host, second.host]);
  const post = {
    method: "POST",
    body: "data",
    headers: { authorization: "mine", cookie: "a", "x-plain": "1" },
  };
  for (const status of [301, 302, 303, 307, 308]) {
    const response = await call("external", first.redirect("/end", status), post);
    expect(response).toMatchObject({ status: 200, url: `${first.url}/end`, redirected: true });
    const { method, body, headers } = JSON.parse(response.text);
    expect([method, body, "content-type" in headers]).toEqual(
      status < 307 ? ["GET", "", false] : ["POST", "data", true],
    );
    expect(headers).toMatchObject(post.headers);
  }
  await call("external", first.redirect(second.url, 307), post);
  expect(Object.keys(post.headers).filter((name) => name in second.requests[0].headers)).toEqual(["x-plain"]);

  const manual = await call("read", first.redirect("/end"), { redirect: "manual" });
  expect(manual).toMatchObject({ status: 302, text: "moved", headers: { location: "/end" } });
  expect((await call("read", first.redirect("/end"), { redirect: "error" })).code).toBe("redirected");
  expect((await call("read", first.redirect("data:,x"))).code).toBe("bad_response");
  expect((await call("read", `${first.url}/raw`)).url).toBe(`${first.url}/%C3%A9`);
  expect((await call("read", `${first.url}/loop`)).code).toBe("too_many_redirects");
  expect(first.requests.filter(({ url }) => url === "/loop")).toHaveLength(LIMITS.fetch_redirects + 1);
});

test("sizes are bounded, also after decompression, and bad requests and responses are named", async () => {
  const tooMuch = Buffer.alloc(LIMITS.fetch_response_bytes + 1);
  const encoded = (coding, body) => (_, response) =>
    response.writeHead(200, { "content-encoding": coding }).end(body);
  const server = await startServer({
    "/gzip": encoded("gzip", zlib.gzipSync("plain")),
    "/deflate": encoded("deflate", zlib.deflateSync("plain")),
    "/bare": encoded("deflate", zlib.deflateRawSync("plain")),
    "/both": encoded("gzip, br", zlib.brotliCompressSync(zlib.gzipSync("plain"))),
    "/bomb": encoded("gzip", zlib.gzipSync(tooMuch)),
    "/corrupt": encoded("gzip", "plain"),
    "/strange": encoded("rot13", "cynva"),
    "/endless": (_, response) => response.write(tooMuch),
    "/most": (_, response) => response.end(tooMuch.subarray(1)),
  });
  const code = `export const execute = ({ url, size }, { fetch }) =>
    fetch(url, { method: "POST", body: new Uint8Array(size) }).then(async (it) => (await it.bytes()).length, (it) => it.code);`;
  const big = { code, effect: "external", grants: { network: [server.host] } };
  const { call } = await setUp([server.host], { tools: { big } });
  const get = (path, init) => call("external", server.url + path, init);

  for (const init of [
    { body: "x" },
    { method: "TRACE" },
    { method: "A B" },
    { headers: { "a b": "" } },
    { headers: { a: "b\r\nc: d" } },
  ])
    expect((await get("/", init)).code).toBe("invalid_request");
  for (const url of ["/relative", "data:,x", `http://user:word@${server.host}`])
    expect((await call("read", url)).code).toBe("invalid_request");
  expect((await get(`/${"a".repeat(LIMITS.fetch_head_bytes)}`)).code).toBe("request_too_large");
  expect(await call("big", server.url, { size: LIMITS.fetch_request_bytes + 1 })).toBe("request_too_large");
  expect(server.connections).toBe(0);

  expect(await call("big", `${server.url}/most`, { size: LIMITS.fetch_request_bytes })).toBe(
    LIMITS.fetch_response_bytes,
  );
  for (const path of ["/gzip", "/deflate", "/bare", "/both"]) expect((await get(path)).text).toBe("plain");
  for (const path of ["/bomb", "/endless"]) expect((await get(path)).code).toBe("response_too_large");
  for (const path of ["/corrupt", "/strange"]) expect((await get(path)).code).toBe("bad_response");
  expect((await get("/drop")).code).toBe("UND_ERR_SOCKET");
});

test("https checks the certificate against the host that the URL names", async () => {
  const trusted = localhostCertificate();
  const [server, stranger] = [await startServer({}, trusted), await startServer({}, localhostCertificate())];
  const { call } = await setUp(["localhost", server.host], { env: { NODE_EXTRA_CA_CERTS: trusted.file } });
  expect((await call("read", `https://localhost:${server.port}`)).status).toBe(200);
  expect((await call("read", server.url)).code).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
  expect((await call("read", `https://localhost:${stranger.port}`)).code).toMatch(/CERT/);
  expect([server.requests.length, stranger.requests.length]).toEqual([1, 0]);
});
