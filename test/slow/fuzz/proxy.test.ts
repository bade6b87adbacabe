// P5: whatever a jail sends to the proxy, only the host that was judged hears of it. Both ends are streams in
// memory, and the test gives the routes, so no name is looked up and no socket is opened.
import { duplexPair } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { npmRoutes } from "../../../sandbox/net/packages/routes.ts";
import { AllowedHosts } from "../../../sandbox/net/proxy/allowed-hosts.ts";
import { serveProxy } from "../../../sandbox/net/proxy/proxy.ts";
import { ProxyError } from "../../../sandbox/net/proxy/proxy-error.ts";
import { cuts, inPieces, LONG_ENOUGH, mangled, sample } from "./generators.ts";
import { requestsIn } from "./strict-http.ts";

const TOKEN = "Bearer the-user's-token";
vi.mock("../../../sandbox/net/packages/user-settings.ts", () => ({
  allSettings: () => [
    { credentials: [{ ...npmRoutes("/")[0], origin: "http://registry.test", header: TOKEN }] },
  ],
}));

const HOSTS = new AllowedHosts(["allowed.test:80", "*.sub.test", "registry.test:80", "[::1]:81"]);
/** The same hosts, as `URL` writes them. */
const ALLOWED = /^(allowed\.test\.?|([\w-]+\.)+sub\.test\.?(:\d+)?|registry\.test\.?|\[::1\]:81)$/;
const ANSWER =
  "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nSet-Cookie: login\r\nContent-Length: 2\r\n\r\nok";
const ESTABLISHED = "HTTP/1.1 200 Connection Established\r\n\r\n";
const SMUGGLED = "GET http://other.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n";

// biome-ignore format: by kind
const hosts = fc.oneof(
  fc.constantFrom("allowed.test:80", "ALLOWED.test.:80", "a.sub.test:8080", "[::1]:81", "[0:0::1]:81", "allowed.test"),
  fc.constantFrom("registry.test:80", "registry.test"),
  fc.constantFrom(
    "other.test:80", "allowed.test:81", "sub.test:80", "xsub.test:80", "allowed.test.other.test:80", "*.sub.test:80",
    "allowed.test@other.test:80", "other.test@allowed.test:80", "other.test#@allowed.test:80", "other.test\\@allowed.test:80",
    "other.test%2f.sub.test:80", "other.test%00.sub.test:80", "other.test/.sub.test:80", "allowed.test:080", "allowed.test:65616",
    "0x7f.1:81", "[::ffff:127.0.0.1]:81", "[::1%lo]:81", "é.sub.test:80", `${"a.".repeat(130)}sub.test:80`, "", ":80",
  ),
);
// biome-ignore format: by kind
const headers = fc.array(fc.constantFrom(
  "Host: other.test", "host: allowed.test", "Proxy-Authorization: x", "Proxy-Connection: keep-alive", "Connection: keep-alive",
  "Accept: */*", "X-HTTP-Method-Override: PUT", "Authorization: own", "X-Text: é\tb", "X-Empty:", "X-Folded: a\r\n b",
  "Connection: Upgrade\r\nUpgrade: websocket", "Upgrade: h2c", "Expect: 100-continue", "Expect: other", "Connection: content-length",
  "Content-Length: 3", "Transfer-Encoding: chunked", "Transfer-Encoding: gzip", "Transfer-Encoding:", "Transfer-Encoding : chunked",
), { maxLength: 3 });
const bodies = fc
  .tuple(fc.constantFrom("abc", SMUGGLED, `0\r\n\r\n${SMUGGLED}`), fc.nat(3))
  .map(([body, framing]) => {
    const chunks = `${body.length.toString(16)};a=b\r\n${body}\r\n0\r\nX-Trailer: 1\r\n\r\n`;
    const framed = [
      `Content-Length: ${body.length}\r\n\r\n${body}`,
      `Transfer-Encoding: chunked\r\n\r\n${chunks}`,
    ];
    return framed[framing] ?? "\r\n";
  });
const paths = fc.constantFrom(
  "/left-pad",
  "/left-pad",
  "/-/whoami",
  "/a/../b?c=%0d%0a",
  "//other.test/",
  "",
  "/é",
);
const methods = fc.constantFrom("GET", "GET", "GET", "HEAD", "POST", "PUT", "OPTIONS");
const versions = fc.constantFrom("1.1", "1.1", "1.1", "1.0");

const requestsTo = (origins) =>
  fc
    .tuple(methods, origins, paths, versions, headers, bodies)
    .map(
      ([method, origin, path, version, lines, body]) =>
        `${[`${method} ${origin}${path} HTTP/${version}`, ...lines].join("\r\n")}\r\n${body}`,
    );
const schemes = fc.constantFrom("http://", "http://", "http://", "HTTP://", "ws://", "https://", "");
const plain = requestsTo(fc.tuple(schemes, hosts).map((it) => it.join("")));
const tunnel = hosts.map((host) => `CONNECT ${host} HTTP/1.1\r\nHost: allowed.test\r\n\r\n`);
const inTunnel = requestsTo(fc.constant("")).map((it) => it.replace("\r\n", "\r\nHost: other.test\r\n"));
const texts = fc
  .oneof(fc.tuple(plain), fc.tuple(plain, plain), fc.tuple(tunnel, fc.oneof(inTunnel, plain)))
  .map((it) => it.join(""));

/** Two ends of a connection. `heard` is what the second has read. */
function connection() {
  const [inner, outer] = duplexPair();
  const socketsOwn = { setKeepAlive() {}, setTimeout() {}, ref() {}, unref() {} };
  const made = { inner: Object.assign(inner, socketsOwn), outer, heard: "" };
  outer.on("error", () => {}).on("data", (bytes) => (made.heard += bytes.toString("latin1")));
  return made;
}

/** Nothing here waits for the system, so a few turns of the event loop are enough for all that can happen. */
async function settle() {
  for (let turn = 0; turn < 3; turn++) await nextTurn();
}

async function send(pieces, hasUpstream) {
  const client = connection();
  const judged = [];
  const hops = [];
  const open = (isTunnel) => async () => hops[hops.push(Object.assign(connection(), { isTunnel })) - 1].inner;
  const routeTo = async (target) => {
    judged.push(target);
    if (!HOSTS.covers(target)) throw new ProxyError(403, "it is not allowed.");
    const upstream = hasUpstream ? { headers: {} } : undefined;
    return { isInJail: false, upstream, openFirstHop: open(false), openTunnel: open(true) };
  };
  serveProxy(client.inner, routeTo, () => {});
  for (const piece of pieces) {
    client.outer.write(piece);
    await nextTurn();
  }
  await settle();
  for (const { outer } of hops) outer.write(ANSWER);
  await settle();
  for (const { inner } of [client, ...hops]) inner.destroy();
  return { judged, hops, answer: client.heard };
}

/** Checks one connection, and says what kind it was. */
function check(sent, { judged, hops, answer }, hasUpstream) {
  expect(judged.length).toBeLessThanOrEqual(1);
  expect(answer).toMatch(/^$|^HTTP\/1\.1 \d{3} [ -~]*\r\n/);
  expect(answer).not.toContain(TOKEN);
  if (hops.length === 0) {
    expect(answer.replace(ESTABLISHED, "")).not.toContain("HTTP/1.1 200");
    return "refused";
  }
  const [{ host, port }] = judged;
  const origin = new URL(`http://${host.includes(":") ? `[${host}]` : host}:${port}`);
  expect(origin.host).toMatch(ALLOWED);
  expect(host.length).toBeLessThanOrEqual(253);
  const isConnect = answer.startsWith(ESTABLISHED) || /^[\r\n]*CONNECT /.test(sent);
  if (isConnect) expect(new URL(`http://${sent.trim().split(/\s+/)[1]}`).host).toMatch(ALLOWED);
  if (isConnect && host !== "registry.test") {
    expect(sent.endsWith(hops[0].heard)).toBe(true);
    return "tunnel";
  }

  const requests = hops.flatMap(({ heard }) => requestsIn(heard));
  // The user's own proxy would send a second request to any host.
  if (!isConnect) expect(requests.length).toBeLessThanOrEqual(1);
  for (const { method, path, headers, body } of requests) {
    const names = Object.keys(headers);
    expect(headers.host.map((it) => it.replace(/\.(?=:|$)/, ""))).toEqual([origin.host]);
    expect(names.filter((name) => name.startsWith("proxy-"))).toEqual([]);
    if (hasUpstream && !hops[0].isTunnel) expect(new URL(path).host).toBe(headers.host[0]);
    else expect(path).toMatch(/^\//);
    if (!headers.authorization?.includes(TOKEN)) continue;
    expect({ host, method, body }).toEqual({
      host: "registry.test",
      method: expect.stringMatching(/^(GET|HEAD)$/),
      body: "",
    });
    expect(path).not.toMatch(/\/-\/whoami$/);
    expect(names.filter((name) => /^(x-|content-|transfer-)/.test(name))).toEqual([]);
  }
  if (!requests[0]?.headers.authorization?.includes(TOKEN)) return "forwarded";
  expect(answer).not.toMatch(/set-cookie/i);
  return "with the token";
}

test("the proxy sends on only what it has judged, and in strict HTTP", LONG_ENOUGH, async () => {
  const inputs = fc.oneof(
    texts.map((text) => Buffer.from(text)),
    mangled(texts),
  );
  const kinds = new Set();
  for (const [bytes, places, hasUpstream] of await sample(fc.tuple(inputs, cuts, fc.boolean()), 600)) {
    const sent = bytes.toString("latin1");
    const result = await send(inPieces(bytes, places), hasUpstream);
    try {
      kinds.add(check(sent, result, hasUpstream));
    } catch (error) {
      const heard = result.hops.map((it) => it.heard);
      error.message += `\n${JSON.stringify({ sent, places, hasUpstream, heard, answer: result.answer }, null, 2)}`;
      throw error;
    }
  }
  expect([...kinds].sort()).toEqual(["forwarded", "refused", "tunnel", "with the token"]);
});
